#include <array>
#include <ctime>

#include "chat/builtins.h"
#include "chat/compare.h"
#include "chat/print.h"

namespace sordino::jinja {
namespace {

Value Range(const Call& call) {
  constexpr int64_t kMaxLength = 100000;  // As in Jinja's sandbox.
  const bool has_start = !call[1].Is<Undefined>();
  const int64_t start = has_start ? IntegerOf(call[0]) : 0;
  const int64_t stop = IntegerOf(call[has_start ? 1 : 0]);
  const int64_t step = call[2].Is<Undefined>() ? 1 : IntegerOf(call[2]);
  if (step == 0) Refuse("a range has a step of zero");
  for (const int64_t number : {start, stop, step}) {
    if (number < INT32_MIN || number > INT32_MAX) Refuse("a range goes beyond 32 bits");
  }
  const int64_t count = (stop - start + step - (step > 0 ? 1 : -1)) / step;
  if (count > kMaxLength) Refuse("a range has more than {} numbers", kMaxLength);
  return {
      List{.first = start, .stride = step, .size = static_cast<uint32_t>(count > 0 ? count : 0)}};
}

// The parser gathers the keywords into the second argument.
std::span<Entry> Entries(const Call& call) {
  const Dict base = call[0].Is<Undefined>() ? Dict() : DictOf(call[0]);
  return Merge(call.arena, base.entries, DictOf(call[1]).entries);
}

Value MakeNamespace(const Call& call) {
  auto* entries = call.arena.Allocate<std::span<Entry>>(1).data();
  *entries = Entries(call);
  return {Namespace{entries}};
}

Value RaiseException(const Call& call) {
  Refuse("{}", Redact(call.arena, ToText(call.arena, call[0])));
}

Value StrftimeNow(const Call& call) {
  const std::time_t now = std::time(nullptr);
  std::tm local = {};
  localtime_r(&now, &local);
  const Text format = TextOf(call[0]);
  // A key is public, but what it spells must not become the template's.
  ct::Mask own(true);
  for (const Cell cell : format.cells) own &= ct::Equal(OriginOf(cell), 0);
  std::array<char, 256> date;
  const size_t size = std::strftime(date.data(), date.size(), Spelling(format).c_str(), &local);
  return {
      PublicText(call.arena, {date.data(), size}, Decide(own) ? Origin::kTemplate : Origin::kUser)};
}

constexpr Builtin kFunctions[] = {
    {"range", {"start", "stop", "step"}, Range},
    {"dict", {"base", "**"}, [](const Call& c) -> Value { return {Dict{Entries(c)}}; }},
    {"namespace", {"base", "**"}, MakeNamespace},
    {"raise_exception", {"message"}, RaiseException},
    {"strftime_now", {"format"}, StrftimeNow},
};

}  // namespace

Builtins Functions() { return kFunctions; }

}  // namespace sordino::jinja
