// Shared by the readers of tokenizer.json. A field that is missing or of the wrong type throws
// nlohmann's exception, which ReadPart turns into an error.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "tokenizer/definition.h"

namespace sordino::tokenizer {

using Json = nlohmann::json;

// Null if it is missing.
const Json& Field(const Json& object, const char* name);

inline const std::string& String(const Json& value) { return value.get_ref<const std::string&>(); }
inline const Json::array_t& Array(const Json& value) {
  return value.get_ref<const Json::array_t&>();
}
inline bool Flag(const Json& object, const char* name, bool otherwise = false) {
  const Json& value = Field(object, name);
  return value.is_null() ? otherwise : value.get<bool>();
}
inline const std::string& TypeOf(const Json& step) { return String(step.at("type")); }

Result<uint32_t> ReadId(const Json& value);

// The steps of a normalizer or the like, with the members of a Sequence under `list` in its place.
std::vector<const Json*> Steps(const Json& part, const char* list);

// `name`, if given, comes from the file.
Error Unsupported(std::string_view feature, std::string_view name = {});

// Calls read(file[name]).
template <typename Read>
auto ReadPart(const Json& file, const char* name, Read read) -> decltype(read(file)) {
  try {
    return read(Field(file, name));
  } catch (const Json::exception&) {
    return Fail("tokenizer.json has a missing or malformed \"{}\"", name);
  }
}

Result<Pipeline> ReadPipeline(const Json& file);

}  // namespace sordino::tokenizer
