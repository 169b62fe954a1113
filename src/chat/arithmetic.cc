#include <algorithm>
#include <cmath>

#include "chat/builtins.h"
#include "chat/compare.h"
#include "chat/print.h"

namespace sordino::jinja {
namespace {

// Holds any product of two integers.
using Wide = __int128;

Origin OriginOf(const Call& call) { return std::max(call[0].origin, call[1].origin); }

Value Number(const Call& call, Wide result) {
  if (result < -INT64_MAX || result > INT64_MAX) Refuse("an integer is out of range");
  return {static_cast<int64_t>(result), OriginOf(call)};
}

Value Number(const Call& call, double result) {
  if (!std::isfinite(result)) Refuse("a float is out of range");
  return {result, OriginOf(call)};
}

template <typename Operation>
Value Compute(const Call& call, std::string_view verb, Operation operation) {
  if (call[0].IsInteger() && call[1].IsInteger()) {
    return Number(call, operation(Wide{IntegerOf(call[0])}, Wide{IntegerOf(call[1])}));
  }
  if (!call[0].IsNumber() || !call[1].IsNumber()) {
    Refuse("cannot {} {} and {}", verb, TypeName(call[0]), TypeName(call[1]));
  }
  return Number(call, operation(RealOf(call[0]), RealOf(call[1])));
}

// It has the divisor's sign, as in Python.
template <typename T>
T Remainder(T dividend, T divisor) {
  if (divisor == 0) Refuse("it divides by zero");
  T rest;
  if constexpr (std::is_same_v<T, double>) {
    rest = std::fmod(dividend, divisor);
  } else {
    rest = dividend % divisor;
  }
  return rest != 0 && (rest < 0) != (divisor < 0) ? rest + divisor : rest;
}

Value Plus(Arena& arena, const Value& a, const Value& b) {
  if (a.Is<Text>() && b.Is<Text>()) return {Concatenate(arena, TextOf(a), TextOf(b))};
  if (a.Is<List>() && b.Is<List>()) {
    const List &head = *a.As<List>(), &tail = *b.As<List>();
    return {ListOver(arena.Append(Contiguous(arena, head), Contiguous(arena, tail)), head.kind)};
  }
  return Compute({arena, {a, b}}, "add", [](auto x, auto y) { return x + y; });
}

Value Times(const Call& call) {
  for (const size_t side : {0, 1}) {
    if (!call[side].Is<Text, List>()) continue;
    Value repeated = call[side].Is<Text>() ? Value{Text{{}, true}} : Value{List()};
    for (int64_t left = IntegerOf(call[1 - side]); left > 0; --left) {
      const Arena::Level level(call.arena);
      repeated = Plus(call.arena, repeated, call[side]);
    }
    return repeated;
  }
  return Compute(call, "multiply", [](auto a, auto b) { return a * b; });
}

constexpr Builtin kArithmetic[] = {
    {"+", {}, [](const Call& c) { return Plus(c.arena, c[0], c[1]); }},
    {"-",
     {},
     [](const Call& c) { return Compute(c, "subtract", [](auto a, auto b) { return a - b; }); }},
    {"*", {}, Times},
    {"/", {}, [](const Call& c) { return Number(c, RealOf(c[0]) / RealOf(c[1])); }},
    {"//",
     {},
     [](const Call& c) {
       return Compute(c, "divide", [](auto a, auto b) { return (a - Remainder(a, b)) / b; });
     }},
    {"%",
     {},
     [](const Call& c) {
       return Compute(c, "divide", [](auto a, auto b) { return Remainder(a, b); });
     }},
    {"~",
     {},
     [](const Call& c) -> Value {
       return {Concatenate(c.arena, ToText(c.arena, c[0]), ToText(c.arena, c[1]))};
     }},
    {"negate",
     {},
     [](const Call& c) {
       return c[0].IsInteger() ? Number(c, -Wide{IntegerOf(c[0])}) : Number(c, -RealOf(c[0]));
     }},
    {"not", {}, [](const Call& c) -> Value { return {!IsTrue(c[0])}; }},
};

}  // namespace

Builtins Arithmetic() { return kArithmetic; }

}  // namespace sordino::jinja
