#include <algorithm>
#include <charconv>
#include <cmath>
#include <string>
#include <vector>

#include "chat/builtins.h"
#include "chat/characters.h"
#include "chat/compare.h"
#include "chat/print.h"

namespace sordino::jinja {
namespace {

// Runs a string method, on the first `count` arguments as text.
Value AsMethod(std::string_view name, Call call, size_t count = 1) {
  for (size_t i = 0; i < count; ++i) call.arguments[i] = {ToText(call.arena, call[i])};
  return FindBuiltin(Methods(), name)->run(call);
}

Value String(const Call& call) { return {ToText(call.arena, call[0])}; }

Value Default(const Call& call) {
  if (!call[0].Is<Undefined>() && !(IsTrue(call[2]) && !IsTrue(call[0]))) return call[0];
  return call[1].Is<Undefined>() ? Value{Text{{}, true}} : call[1];
}

Value Length(const Call& call) {
  if (const auto* text = call[0].As<Text>()) {
    return {SecretInteger{CountCharacters(call.arena, *text)}, Origin::kUser};
  }
  if (const auto* dict = call[0].As<Dict>()) return {static_cast<int64_t>(dict->entries.size())};
  return {int64_t{Elements(call.arena, call[0]).size}};
}

// ensure_ascii is known to be false; see CallFilter.
Value Tojson(const Call& call) {
  constexpr int64_t kMaxIndent = 64;
  JsonStyle style;
  style.sort_keys = IsTrue(call[4]);
  if (call[2].IsInteger()) {
    if (IntegerOf(call[2]) > kMaxIndent) Refuse("an indent is over {}", kMaxIndent);
    style.indent =
        PublicText(call.arena, std::string(std::max<int64_t>(IntegerOf(call[2]), 0), ' '));
  } else if (!call[2].IsAbsent()) {
    style.indent = TextOf(call[2]);
  }
  if (!call[3].IsAbsent()) {
    const List separators = Elements(call.arena, call[3]);
    if (separators.size != 2) Refuse("tojson takes two separators");
    style.item_separator = TextOf(separators[0]);
    style.key_separator = TextOf(separators[1]);
  }
  return {ToJson(call.arena, call[0], style)};
}

std::optional<double> ReadReal(Arena& arena, const Value& value) {
  if (value.IsNumber()) return RealOf(value);
  if (value.Is<Undefined>()) Refuse("an undefined value is not a number");
  if (!value.Is<Text>()) return std::nullopt;
  const std::string text = Spelling(Strip(arena, TextOf(value), Ends::kBoth, std::nullopt));
  double real = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), real);
  if (error != std::errc() || *end != '\0' || !std::isfinite(real)) return std::nullopt;
  return real;
}

// A string may be one of the request's keys.
Origin OriginOfNumber(const Value& value) {
  return value.Is<Text>() ? Origin::kUser : value.origin;
}

Value Float(const Call& call) {
  if (const auto real = ReadReal(call.arena, call[0])) return {*real, OriginOfNumber(call[0])};
  return call[1].Is<Undefined>() ? Value{0.0} : call[1];
}

Value Int(const Call& call) {
  if (call[0].Is<int64_t, SecretInteger>()) return call[0];
  const auto real = ReadReal(call.arena, call[0]);
  if (!real) return call[1].Is<Undefined>() ? Value{int64_t{0}} : call[1];
  if (std::abs(*real) >= 0x1p63) Refuse("an integer is out of range");
  return {static_cast<int64_t>(*real), OriginOfNumber(call[0])};
}

Value WithKind(List list, List::Kind kind) {
  list.kind = kind;
  return {list};
}

Value Items(const Call& call) {
  const Dict dict = call[0].Is<Undefined>() ? Dict() : DictOf(call[0]);
  return WithKind(Pairs(call.arena, dict), List::Kind::kGenerator);
}

template <int64_t kIndex>
Value AtEnd(const Call& call) {
  const Value subject = call[0].Is<Text>() ? call[0] : Value{Elements(call.arena, call[0])};
  return FollowPath(call.arena, subject, {kIndex});
}

Value Reverse(const Call& call) {
  const Value subject = call[0].Is<Text>() ? call[0] : Value{Elements(call.arena, call[0])};
  const Value reversed = FindBuiltin(Accessors(), "slice")
                             ->run({call.arena, {subject, {None()}, {None()}, {int64_t{-1}}}});
  return reversed.Is<List>() ? WithKind(*reversed.As<List>(), List::Kind::kGenerator) : reversed;
}

// Each element, under the key by which a filter compares it.
std::span<Entry> Keyed(Arena& arena, const Value& sequence, const Value& case_sensitive,
                       const Value& path) {
  const List list = Elements(arena, sequence);
  const std::span<Entry> entries = arena.Allocate<Entry>(list.size);
  for (size_t i = 0; i < list.size; ++i) {
    Value key = FollowPath(arena, list[i], path);
    if (key.Is<Text>() && !IsTrue(case_sensitive)) {
      key = {ChangeCase(arena, TextOf(key), Case::kLower)};
    }
    entries[i] = {key, list[i]};
  }
  return entries;
}

List Sorted(Arena& arena, std::span<Entry> entries, bool reverse) {
  SortByKey(arena, entries, reverse);
  return Column(arena, entries, &Entry::value);
}

Value Sort(const Call& call) {
  return {Sorted(call.arena, Keyed(call.arena, call[0], call[2], call[3]), IsTrue(call[1]))};
}

Value Dictsort(const Call& call) {
  const int64_t column = !call[2].IsAbsent() && Spelling(TextOf(call[2])) == "value" ? 1 : 0;
  const Value pairs = {Pairs(call.arena, DictOf(call[0]))};
  return {Sorted(call.arena, Keyed(call.arena, pairs, call[1], {column}), IsTrue(call[3]))};
}

template <bool kGreatest>
Value Extreme(const Call& call) {
  const List sorted = Sorted(call.arena, Keyed(call.arena, call[0], call[1], call[2]), kGreatest);
  return sorted.size > 0 ? sorted[0] : Value();
}

Value Unique(const Call& call) {
  std::vector<Entry> firsts;
  for (const Entry& entry : Keyed(call.arena, call[0], call[1], call[2])) {
    if (Find(call.arena, firsts, entry.key) == nullptr) firsts.push_back(entry);
  }
  return WithKind(Column(call.arena, firsts, &Entry::value), List::Kind::kGenerator);
}

Value Joined(const Call& call) {
  const List parts = Column(call.arena, Keyed(call.arena, call[0], {true}, call[2]), &Entry::key);
  return {Join(call.arena, parts, ToText(call.arena, call[1]))};
}

constexpr Builtin kFilters[] = {
    {"trim", {"chars"}, [](const Call& c) { return AsMethod("strip", c); }},
    {"lower", {}, [](const Call& c) { return AsMethod("lower", c); }},
    {"upper", {}, [](const Call& c) { return AsMethod("upper", c); }},
    {"capitalize", {}, [](const Call& c) { return AsMethod("capitalize", c); }},
    {"replace", {"old", "new", "count"}, [](const Call& c) { return AsMethod("replace", c, 3); }},
    {"string", {}, String},
    {"safe", {}, String},
    {"tojson", {"ensure_ascii", "indent", "separators", "sort_keys"}, Tojson},
    {"default", {"default_value", "boolean"}, Default},
    {"d", {"default_value", "boolean"}, Default},
    {"length", {}, Length},
    {"count", {}, Length},
    {"int", {"default"}, Int},
    {"float", {"default"}, Float},
    {"list",
     {},
     [](const Call& c) { return WithKind(Elements(c.arena, c[0]), List::Kind::kList); }},
    {"items", {}, Items},
    {"first", {}, AtEnd<0>},
    {"last", {}, AtEnd<-1>},
    {"reverse", {}, Reverse},
    {"sort", {"reverse", "case_sensitive", "attribute"}, Sort},
    {"dictsort", {"case_sensitive", "by", "reverse"}, Dictsort},
    {"min", {"case_sensitive", "attribute"}, Extreme<false>},
    {"max", {"case_sensitive", "attribute"}, Extreme<true>},
    {"unique", {"case_sensitive", "attribute"}, Unique},
    {"join", {"d", "attribute"}, Joined},
};

}  // namespace

Builtins Filters() { return kFilters; }

}  // namespace sordino::jinja
