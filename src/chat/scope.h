// The variables of one block of a template.
#pragma once

#include <span>
#include <utility>
#include <vector>

#include "chat/syntax.h"

namespace sordino::jinja {

class Scope {
 public:
  struct Found {
    const Value* value = nullptr;
    const Scope* scope = nullptr;
  };

  // `parent` may be null, and must outlive the scope.
  Scope(Arena& arena, const Scope* parent) : arena_(arena), parent_(parent) {}

  // Here, or else in the nearest scope around.
  Found Find(Symbol symbol) const {
    for (const Scope* scope = this; scope != nullptr; scope = scope->parent_) {
      if (const size_t i = scope->IndexOf(symbol); i < scope->bindings_.size()) {
        return {&scope->bindings_[i].second, scope};
      }
    }
    return {};
  }

  bool Has(Symbol symbol) const { return IndexOf(symbol) < bindings_.size(); }

  void Set(Symbol symbol, const Value& value) {
    if (const size_t i = IndexOf(symbol); i < bindings_.size()) {
      bindings_[i].second = value;
    } else {
      bindings_.emplace_back(symbol, value);
    }
  }

  // Several names share out the value's elements.
  void Unpack(std::span<const Symbol> names, const Value& value) {
    if (names.size() == 1) return Set(names[0], value);
    const List parts = Elements(arena_, value);
    if (parts.size != names.size()) Refuse("expected {} values, not {}", names.size(), parts.size);
    for (size_t i = 0; i < names.size(); ++i) Set(names[i], parts[i]);
  }

  void Clear() { bindings_.clear(); }

 private:
  size_t IndexOf(Symbol symbol) const {
    size_t i = 0;
    while (i < bindings_.size() && bindings_[i].first != symbol) ++i;
    arena_.Spend(i + 1);
    return i;
  }

  Arena& arena_;
  const Scope* parent_;
  std::vector<std::pair<Symbol, Value>> bindings_;
};

}  // namespace sordino::jinja
