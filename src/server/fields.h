// Typed access to a request's JSON.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "json/value.h"
#include "server/api_error.h"
#include "server/http.h"

namespace sordino {

// The body, which must be an object. Reveals: what json::Parse does.
ApiResult<json::Value> ReadJsonBody(HttpRequest& request);
// A large body with a longer string than this gets `too_long`, without the cost of parsing it.
ApiResult<json::Value> ReadJsonBody(HttpRequest& request, size_t max_string_bytes,
                                    const ApiError& too_long);

// Whether `value` is the string `word`, which names an option and is nobody's text.
// Reveals: the answer.
bool IsWord(const json::Value& value, std::string_view word);

std::optional<double> AsNumber(const json::Value& value);

// A view of one object. A member that is null counts as absent, and so gives the fallback, nothing
// or a null pointer. A member of the wrong type or out of range gives a 400 that names it.
class Fields {
 public:
  // `path` says where the object lies, such as "messages[0].".
  explicit Fields(const json::Value& object, std::string path = "")
      : object_(&object), path_(std::move(path)) {}

  const json::Value* Find(std::string_view name) const;
  std::string Path(std::string_view name) const { return path_ + std::string(name); }
  ApiError Missing(std::string_view name) const;

  ApiResult<bool> Bool(std::string_view name, bool fallback) const;
  ApiResult<float> Number(std::string_view name, float low, float high, float fallback) const;
  ApiResult<std::optional<int64_t>> Integer(std::string_view name, int64_t low, int64_t high) const;
  ApiResult<const SecretText*> Text(std::string_view name) const;
  // The index of the word that the member is. Reveals: that index.
  ApiResult<std::optional<size_t>> Choice(std::string_view name,
                                          std::span<const std::string_view> words) const;
  // An absent object has no members.
  ApiResult<Fields> Object(std::string_view name) const;
  // Never null: an absent list is empty.
  ApiResult<const json::Array*> List(std::string_view name, size_t most) const;
  // The element `index` of the member `name`, which must be an object.
  ApiResult<Fields> Element(std::string_view name, const json::Array& array, size_t index) const;

 private:
  const json::Value* object_;
  std::string path_;
};

}  // namespace sordino
