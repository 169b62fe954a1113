// The values of a template, which behave as Python's do. All are views into an Arena.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <variant>

#include "chat/text.h"

namespace sordino::jinja {

struct Value;
struct Entry;
struct Node;

struct Undefined {};
struct None {};
// A function or method that is named but not called.
struct Function {};

// A secret string's count of characters, or an element of json::Tokens. It is compared and printed
// under masks.
struct SecretInteger {
  Word value;
};

// Element i is items[first + i * stride], or that index itself where there are no items. So
// ranges and slices take constant time.
struct List {
  enum class Kind : uint8_t { kList, kTuple, kGenerator };

  const Value* items = nullptr;
  int64_t first = 0;
  int64_t stride = 1;
  uint32_t size = 0;
  Kind kind = Kind::kList;

  Value operator[](size_t i) const;
};

struct Dict {
  std::span<const Entry> entries;
};

// The only value that can change.
struct Namespace {
  std::span<Entry>* entries;
};

struct Loop {
  const List* items;
  size_t index;
};

struct Macro {
  const Node* definition;
};

struct Value {
  std::variant<Undefined, None, bool, int64_t, SecretInteger, double, Text, List, Dict, Namespace,
               Loop, Macro, Function>
      data;
  Origin origin = Origin::kTemplate;  // Of the bytes that print a number, a boolean or None.

  template <typename T>
  const T* As() const {
    return std::get_if<T>(&data);
  }
  template <typename... Types>
  bool Is() const {
    return (std::holds_alternative<Types>(data) || ...);
  }
  bool IsInteger() const { return Is<bool, int64_t, SecretInteger>(); }
  bool IsNumber() const { return IsInteger() || Is<double>(); }
  // An optional argument that was left out.
  bool IsAbsent() const { return Is<Undefined, None>(); }
};

struct Entry {
  Value key;
  Value value;
};

inline Value List::operator[](size_t i) const {
  const int64_t index = first + static_cast<int64_t>(i) * stride;
  return items != nullptr ? items[index] : Value{index};
}

// Such as "a string", for errors.
std::string_view TypeName(const Value& value);

// These refuse a value of another type. Reveals: a SecretInteger.
int64_t IntegerOf(const Value& value);
double RealOf(const Value& value);
Text TextOf(const Value& value);
Dict DictOf(const Value& value);

// `items` must outlive the list.
List ListOver(std::span<const Value> items, List::Kind kind = List::Kind::kList);
List MakeList(Arena& arena, std::span<const Value> items, List::Kind kind = List::Kind::kList);
List MakeList(Arena& arena, std::span<const Text> texts);
// What a for loop goes over.
List Elements(Arena& arena, const Value& value);
// The elements side by side.
std::span<const Value> Contiguous(Arena& arena, const List& list);
// The keys or the values.
List Column(Arena& arena, std::span<const Entry> entries, Value Entry::* column);
// A list of (key, value).
List Pairs(Arena& arena, Dict dict);

}  // namespace sordino::jinja
