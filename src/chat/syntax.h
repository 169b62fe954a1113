// A parsed template.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "chat/builtins.h"
#include "chat/value.h"

namespace sordino::jinja {

// A variable's name, as a number.
using Symbol = uint32_t;

class Symbols {
 public:
  static constexpr Symbol kLoop = 0;
  static constexpr Symbol kElement = 1;  // What a filter such as `map` is working on.

  Symbol Of(std::string_view name) {
    return numbers_.try_emplace(std::string(name), numbers_.size()).first->second;
  }
  const auto& numbers() const { return numbers_; }

 private:
  std::map<std::string, Symbol, std::less<>> numbers_ = {{"loop", kLoop}, {"", kElement}};
};

// Each comment lists the node's children.
enum class Op : uint8_t {
  // Expressions.
  kConstant,   // None; see `constant`.
  kVariable,   // None; names[0].
  kList,       // The elements.
  kTuple,      // The elements.
  kDict,       // Key, value, key, value...
  kAnd,        // Left, right.
  kOr,         // Left, right.
  kChoice,     // Condition, then, else.
  kCompare,    // The first operand, then for each further one a kBuiltin whose only child it is.
  kBuiltin,    // The arguments of `builtin`.
  kCallMacro,  // The arguments of names[0]; the last ones go to the parameters names[1...].
  kMap,        // A sequence, and what each element becomes, as `names`.
  kSelect,     // A sequence, and whether each element stays, as `names`.
  kCapture,    // A statement, whose output is the value.
  // Statements.
  kBlock,     // The statements.
  kOutput,    // The value.
  kIf,        // Condition, block, condition, block...
  kFor,       // Sequence, body, else; the element is `names`.
  kSet,       // The value of `names`.
  kSetField,  // Namespace, key, value.
  kMacro,     // The default of each parameter names[1...], and the body of names[0].
  kBreak,
  kContinue,
};

struct Node {
  Op op;
  uint32_t line = 0;  // Of a statement.
  uint32_t height = 1;
  Value constant = {};
  const Builtin* builtin = nullptr;
  std::vector<Symbol> names = {};
  std::vector<Node> children = {};

  // A long chain such as a + b + c... is a tall tree, and every walk over it recurses.
  void Adopt(Node child) {
    constexpr uint32_t kMaxHeight = 300;
    height = std::max(height, child.height + 1);
    if (height > kMaxHeight) Refuse("it nests too deeply");
    children.push_back(std::move(child));
  }
};

template <typename... Nodes>
Node MakeNode(Op op, Nodes... children) {
  Node node = {op};
  (node.Adopt(std::move(children)), ...);
  return node;
}

inline Node Constant(const Value& value = {}) { return {.op = Op::kConstant, .constant = value}; }

inline Node Named(std::vector<Symbol> names, Node node) {
  node.names = std::move(names);
  return node;
}

inline Node Variable(Symbol symbol) { return Named({symbol}, {Op::kVariable}); }

// `name` is one of `builtins`.
template <typename... Nodes>
Node Apply(Builtins builtins, std::string_view name, Nodes... arguments) {
  Node node = MakeNode(Op::kBuiltin, std::move(arguments)...);
  node.builtin = FindBuiltin(builtins, name);
  return node;
}

inline Node Not(Node operand) { return Apply(Arithmetic(), "not", std::move(operand)); }

}  // namespace sordino::jinja
