#include "server/fields.h"

#include <fmt/ranges.h>

#include <cmath>
#include <mutex>

#include "json/reader.h"
#include "oblivious/mask.h"
#include "server/limits.h"

namespace sordino {
namespace {

ApiResult<Fields> AsObject(const json::Value& value, const std::string& path) {
  if (!value.As<json::Object>()) return BadField(path, "must be an object");
  return Fields(value, path + ".");
}

// Some clients write every number with a fraction.
std::optional<int64_t> AsInteger(const json::Value& value) {
  if (const auto* integer = value.As<int64_t>()) return *integer;
  const auto* number = value.As<double>();
  if (!number || *number != std::trunc(*number) || std::abs(*number) > 0x1p53) return std::nullopt;
  return static_cast<int64_t>(*number);
}

}  // namespace

ApiResult<json::Value> ReadJsonBody(HttpRequest& request) {
  return ReadJsonBody(request, kMaxBodyBytes, {});
}

ApiResult<json::Value> ReadJsonBody(HttpRequest& request, size_t max_string_bytes,
                                    const ApiError& too_long) {
  SORDINO_ASSIGN(const SecretText bytes, request.ReadBody());
  // Parsing takes twenty times a body's size in memory, so large ones take turns.
  constexpr size_t kLargeBytes = size_t{256} << 10;
  static std::mutex turns;
  std::unique_lock turn(turns, std::defer_lock);
  if (bytes.size() > kLargeBytes) {
    const json::Excess excess = json::FindExcess(bytes, max_string_bytes);
    if (excess == json::Excess::kString) return too_long;
    if (excess == json::Excess::kDepth) {
      return ApiError{400, fmt::format("invalid JSON: it nests more than {} deep", json::kMaxDepth),
                      "invalid_json"};
    }
    turn.lock();
  }
  Result<json::Value> body = json::Parse(bytes);
  if (!body.ok()) return ApiError{400, body.error().message, "invalid_json"};
  if (!body->As<json::Object>()) {
    return ApiError{400, "the body must be a JSON object", "invalid_json"};
  }
  return *std::move(body);
}

std::optional<double> AsNumber(const json::Value& value) {
  if (const auto* integer = value.As<int64_t>()) return static_cast<double>(*integer);
  return value.As<double>() ? std::optional(*value.As<double>()) : std::nullopt;
}

bool IsWord(const json::Value& value, std::string_view word) {
  const auto* text = value.As<SecretText>();
  // An option, such as a role or a cache mode, decides what the server does.
  return text != nullptr && Declassify(ct::Equal(*text, ct::View(word)), Reveal::kParameter);
}

const json::Value* Fields::Find(std::string_view name) const {
  const json::Value* value = object_->Find(name);
  return value != nullptr && value->As<std::nullptr_t>() == nullptr ? value : nullptr;
}

ApiError Fields::Missing(std::string_view name) const {
  return BadField(Path(name), "is required", "missing_required_parameter");
}

ApiResult<bool> Fields::Bool(std::string_view name, bool fallback) const {
  const json::Value* value = Find(name);
  if (!value) return fallback;
  if (const auto* truth = value->As<bool>()) return *truth;
  return BadField(Path(name), "must be true or false");
}

ApiResult<float> Fields::Number(std::string_view name, float low, float high,
                                float fallback) const {
  const json::Value* value = Find(name);
  if (!value) return fallback;
  const double number = AsNumber(*value).value_or(NAN);
  if (number >= low && number <= high) return static_cast<float>(number);
  return BadField(Path(name), fmt::format("must be a number from {} to {}", low, high));
}

ApiResult<std::optional<int64_t>> Fields::Integer(std::string_view name, int64_t low,
                                                  int64_t high) const {
  const json::Value* value = Find(name);
  if (!value) return std::nullopt;
  const std::optional<int64_t> integer = AsInteger(*value);
  if (integer && *integer >= low && *integer <= high) return integer;
  return BadField(Path(name), fmt::format("must be an integer from {} to {}", low, high));
}

ApiResult<const SecretText*> Fields::Text(std::string_view name) const {
  const json::Value* value = Find(name);
  if (!value) return nullptr;
  if (const auto* text = value->As<SecretText>()) return text;
  return BadField(Path(name), "must be a string");
}

ApiResult<std::optional<size_t>> Fields::Choice(std::string_view name,
                                                std::span<const std::string_view> words) const {
  const json::Value* value = Find(name);
  if (!value) return std::nullopt;
  for (size_t i = 0; i < words.size(); ++i) {
    if (IsWord(*value, words[i])) return i;
  }
  return BadField(Path(name), fmt::format(R"(must be "{}")", fmt::join(words, R"(" or ")")));
}

ApiResult<Fields> Fields::Object(std::string_view name) const {
  static const json::Value empty{json::Object()};
  const json::Value* value = Find(name);
  return AsObject(value ? *value : empty, Path(name));
}

ApiResult<const json::Array*> Fields::List(std::string_view name, size_t most) const {
  static const json::Array empty;
  const json::Array* list = Find(name) ? Find(name)->As<json::Array>() : &empty;
  if (list && list->size() <= most) return list;
  return BadField(Path(name), fmt::format("must be an array of up to {} objects", most));
}

ApiResult<Fields> Fields::Element(std::string_view name, const json::Array& array,
                                  size_t index) const {
  return AsObject(array[index], fmt::format("{}[{}]", Path(name), index));
}

}  // namespace sordino
