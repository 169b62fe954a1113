#include "server/tool_calls.h"

#include <optional>
#include <utility>

#include "json/reader.h"
#include "oblivious/mask.h"

namespace sordino {
namespace {

using ct::Mask;

// Each of these decides where a call's parts lie.
bool Shows(Mask condition) { return Declassify(condition, Reveal::kReplySection); }
bool Is(SecretView text, std::string_view word) { return Shows(ct::Equal(text, ct::View(word))); }

SecretView Trimmed(SecretView text) {
  while (!text.empty() && Shows(ct::Less(text.front(), ' ' + 1))) text = text.subspan(1);
  while (!text.empty() && Shows(ct::Less(text.back(), ' ' + 1))) text = text.first(text.size() - 1);
  return text;
}

bool IsWithin(SecretView text, char open, char close) {
  return text.size() >= 2 && Shows(ct::Equal(text.front(), open) & ct::Equal(text.back(), close));
}

// What lies between an object's or array's own commas and colons. None if its brackets or quotes do
// not pair up.
std::vector<SecretView> Items(SecretView whole) {
  const SecretView text = whole.subspan(1, whole.size() - 2);
  std::vector<SecretView> items;
  Secret<uint32_t> depth;
  Mask in_string, is_escaped, is_broken;
  size_t first = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const auto is = [&](char c) { return ct::Equal(text[i], c); };
    in_string = in_string ^ (is('"') & ~is_escaped);
    is_escaped = in_string & is('\\') & ~is_escaped;
    depth += (~in_string & (is('{') | is('['))).Bit<uint32_t>();
    depth -= (~in_string & (is('}') | is(']'))).Bit<uint32_t>();
    is_broken |= Mask::FromBit(depth >> 31);
    if (Shows(~in_string & ct::Equal(depth, 0) & (is(',') | is(':')))) {
      items.push_back(Trimmed(text.first(i).subspan(std::exchange(first, i + 1))));
    }
  }
  items.push_back(Trimmed(text.subspan(first)));
  if (Shows(in_string | is_broken | ~ct::Equal(depth, 0))) items.clear();
  return items;
}

std::optional<SecretText> Unquoted(SecretView text) {
  if (!IsWithin(text, '"', '"')) return std::nullopt;
  const Result<json::Value> value = json::Parse(text);
  if (!value.ok() || !value->As<SecretText>()) return std::nullopt;
  return *value->As<SecretText>();
}

std::optional<ToolCall> CallOf(SecretView text) {
  if (!IsWithin(text, '{', '}')) return std::nullopt;
  const std::vector<SecretView> items = Items(text);
  const SecretView none = ct::View("{}");
  ToolCall call{{}, {none.begin(), none.end()}};
  for (size_t i = 0; i + 1 < items.size(); i += 2) {
    const SecretView value = items[i + 1];
    if (Is(items[i], R"("name")")) {
      call.name = Unquoted(value).value_or(SecretText());
    } else if (Is(items[i], R"("arguments")") || Is(items[i], R"("parameters")")) {
      call.arguments = Unquoted(value).value_or(SecretText(value.begin(), value.end()));
    }
  }
  if (call.name.empty() || items.size() % 2 != 0) return std::nullopt;
  return call;
}

}  // namespace

std::vector<ToolCall> FindToolCalls(SecretView text) {
  text = Trimmed(text);
  std::vector<ToolCall> calls;
  for (const SecretView item : IsWithin(text, '[', ']') ? Items(text) : std::vector{text}) {
    std::optional<ToolCall> call = CallOf(item);
    if (!call) return {};
    calls.push_back(*std::move(call));
  }
  return calls;
}

}  // namespace sordino
