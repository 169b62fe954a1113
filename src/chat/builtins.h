// The operators, filters, tests, methods and functions that a template may use.
#pragma once

#include <array>
#include <span>
#include <string_view>

#include "chat/value.h"

namespace sordino::jinja {

// The subject and then the parameters, in order. One that was left out is undefined.
struct Call {
  static constexpr size_t kMaxArguments = 5;

  Arena& arena;
  std::array<Value, kMaxArguments> arguments = {};

  const Value& operator[](size_t i) const { return arguments[i]; }
};

struct Builtin {
  std::string_view name;
  // Those after the subject, which a function does not have.
  std::array<std::string_view, Call::kMaxArguments - 1> parameters;
  Value (*run)(const Call& call);
};

using Builtins = std::span<const Builtin>;

Builtins Arithmetic();
Builtins Accessors();
Builtins Filters();
// With the comparisons, as in Jinja.
Builtins Tests();
Builtins Methods();
Builtins Functions();

// Null if there is none.
inline const Builtin* FindBuiltin(Builtins builtins, std::string_view name) {
  for (const Builtin& builtin : builtins) {
    if (builtin.name == name) return &builtin;
  }
  return nullptr;
}

// Follows a filter's `attribute`, such as "function.name". An absent one gives `value` itself.
Value FollowPath(Arena& arena, Value value, const Value& path);

}  // namespace sordino::jinja
