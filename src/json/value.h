// A JSON value whose text is secret. Its structure, keys, lengths and lone numbers are public.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "oblivious/secret.h"

namespace sordino::json {

struct Value;
struct Member;
using Array = std::vector<Value>;
// In the order written.
using Object = std::vector<Member>;
// An array of nothing but integers that may be token ids.
using Tokens = std::vector<Token>;

struct Value {
  std::variant<std::nullptr_t, bool, int64_t, double, SecretText, Tokens, Array, Object> data;

  // Null unless the value is a T.
  template <typename T>
  const T* As() const {
    return std::get_if<T>(&data);
  }

  // Null unless the value is an object with this key. The last of equal keys counts.
  const Value* Find(std::string_view key) const;
};

struct Member {
  std::string first;
  Value second;
};

inline const Value* Value::Find(std::string_view key) const {
  const Value* found = nullptr;
  if (const Object* object = As<Object>()) {
    for (const auto& [name, value] : *object) {
      if (name == key) found = &value;
    }
  }
  return found;
}

}  // namespace sordino::json
