#include "chat/builtins.h"
#include "chat/compare.h"

namespace sordino::jinja {
namespace {

template <typename... Types>
Value HasType(const Call& call) {
  return {call[0].Is<Types...>()};
}

template <bool kWanted>
Value IsBoolean(const Call& call) {
  return {call[0].Is<bool>() && *call[0].As<bool>() == kWanted};
}

Value IsSequence(const Call& call) {
  const auto* list = call[0].As<List>();
  return {list != nullptr ? list->kind != List::Kind::kGenerator
                          : call[0].Is<Undefined, Text, Dict>()};
}

Value IsSame(const Call& call) {
  return {call[0].data.index() == call[1].data.index() &&
          Decide(Equal(call.arena, call[0], call[1]))};
}

Value IsDivisible(const Call& call) {
  const Value rest = FindBuiltin(Arithmetic(), "%")->run(call);
  return {!IsTrue(rest)};
}

Value IsEqual(const Call& c) { return {Decide(Equal(c.arena, c[0], c[1]))}; }
Value IsUnequal(const Call& c) { return {Decide(~Equal(c.arena, c[0], c[1]))}; }
Value IsLess(const Call& c) { return {Decide(Less(c.arena, c[0], c[1]))}; }
Value IsGreater(const Call& c) { return {Decide(Less(c.arena, c[1], c[0]))}; }
Value IsAtMost(const Call& c) { return {Decide(~Less(c.arena, c[1], c[0]))}; }
Value IsAtLeast(const Call& c) { return {Decide(~Less(c.arena, c[0], c[1]))}; }

constexpr Builtin kTests[] = {
    {"defined", {}, [](const Call& c) -> Value { return {!c[0].Is<Undefined>()}; }},
    {"undefined", {}, HasType<Undefined>},
    {"none", {}, HasType<None>},
    {"boolean", {}, HasType<bool>},
    {"true", {}, IsBoolean<true>},
    {"false", {}, IsBoolean<false>},
    {"integer", {}, HasType<int64_t, SecretInteger>},
    {"float", {}, HasType<double>},
    {"number", {}, [](const Call& c) -> Value { return {c[0].IsNumber()}; }},
    {"string", {}, HasType<Text>},
    {"mapping", {}, HasType<Dict>},
    {"iterable", {}, HasType<Undefined, Text, List, Dict, Loop>},
    {"sequence", {}, IsSequence},
    {"callable", {}, HasType<Undefined, Loop, Macro, Function>},
    {"even", {}, [](const Call& c) -> Value { return {IntegerOf(c[0]) % 2 == 0}; }},
    {"odd", {}, [](const Call& c) -> Value { return {IntegerOf(c[0]) % 2 != 0}; }},
    {"divisibleby", {"num"}, IsDivisible},
    {"sameas", {"other"}, IsSame},
    {"in", {"seq"}, [](const Call& c) -> Value { return {Decide(IsIn(c.arena, c[0], c[1]))}; }},
    {"not in",
     {"seq"},
     [](const Call& c) -> Value { return {!Decide(IsIn(c.arena, c[0], c[1]))}; }},
    {"==", {"other"}, IsEqual},
    {"eq", {"other"}, IsEqual},
    {"equalto", {"other"}, IsEqual},
    {"!=", {"other"}, IsUnequal},
    {"ne", {"other"}, IsUnequal},
    {"<", {"other"}, IsLess},
    {"lt", {"other"}, IsLess},
    {"lessthan", {"other"}, IsLess},
    {">", {"other"}, IsGreater},
    {"gt", {"other"}, IsGreater},
    {"greaterthan", {"other"}, IsGreater},
    {"<=", {"other"}, IsAtMost},
    {"le", {"other"}, IsAtMost},
    {">=", {"other"}, IsAtLeast},
    {"ge", {"other"}, IsAtLeast},
};

}  // namespace

Builtins Tests() { return kTests; }

}  // namespace sordino::jinja
