#include "chat/evaluator.h"

#include <algorithm>
#include <vector>

#include "base/result.h"
#include "chat/compare.h"
#include "chat/print.h"
#include "chat/scope.h"

namespace sordino::jinja {
namespace {

class Evaluator {
 public:
  Evaluator(Arena& arena, std::span<const Value> globals, uint32_t& line)
      : arena_(arena), globals_(globals), line_(line) {}

  // Gives the kBreak or kContinue that cut the statement short, or else kBlock.
  Op Run(const Node& node, Scope& scope, TextBuilder& output) {
    const Arena::Level level(arena_);
    if (node.line != 0) line_ = node.line;
    const std::vector<Node>& parts = node.children;
    switch (node.op) {
      case Op::kBlock:
        for (const Node& statement : parts) {
          if (const Op end = Run(statement, scope, output); end != Op::kBlock) return end;
        }
        break;
      case Op::kOutput:
        output.Add(ToText(arena_, Get(parts[0], scope)));
        break;
      case Op::kIf:
        for (size_t i = 0; i < parts.size(); i += 2) {
          if (IsTrue(Get(parts[i], scope))) return Run(parts[i + 1], scope, output);
        }
        break;
      case Op::kFor:
        return RunLoop(node, scope, output);
      case Op::kSet:
        scope.Unpack(node.names, Get(parts[0], scope));
        break;
      case Op::kSetField:
        SetField(Get(parts[0], scope), {parts[1].constant, Get(parts[2], scope)});
        break;
      case Op::kMacro:
        scope.Set(node.names[0], {Macro{&node}});
        break;
      default:
        Check(node.op == Op::kBreak || node.op == Op::kContinue);
        return node.op;
    }
    return Op::kBlock;
  }

 private:
  Op RunLoop(const Node& node, const Scope& outer, TextBuilder& output) {
    const List items = Elements(arena_, Get(node.children[0], outer));
    const List* kept = arena_.Copy<List>({&items, 1}).data();  // `loop` may outlive the loop.
    Scope scope(arena_, &outer);
    bool finished_a_round = false;
    for (size_t i = 0; i < items.size; ++i) {
      scope.Set(Symbols::kLoop, {Loop{kept, i}});
      scope.Unpack(node.names, items[i]);
      const Op end = Run(node.children[1], scope, output);
      scope.Clear();
      if (end == Op::kBreak) break;
      finished_a_round |= end == Op::kBlock;
    }
    return finished_a_round ? Op::kBlock : Run(node.children[2], scope, output);
  }

  void SetField(const Value& subject, const Entry& field) {
    if (!subject.Is<Namespace>()) Refuse("cannot set a field of {}", TypeName(subject));
    std::span<Entry>& entries = *subject.As<Namespace>()->entries;
    if (const Entry* old = Find(arena_, entries, field.key)) {
      entries[old - entries.data()].value = field.value;
    } else {
      entries = Merge(arena_, entries, {&field, 1});
    }
  }

  Value Get(const Node& node, const Scope& scope) {
    const Arena::Level level(arena_);
    const std::vector<Node>& parts = node.children;
    switch (node.op) {
      case Op::kConstant:
        return node.constant;
      case Op::kVariable: {
        const Value* local = scope.Find(node.names[0]).value;
        return local != nullptr ? *local : globals_[node.names[0]];
      }
      case Op::kList:
        return {ListOver(GetAll(parts, scope))};
      case Op::kTuple:
        return {ListOver(GetAll(parts, scope), List::Kind::kTuple)};
      case Op::kDict:
        return MakeDict(GetAll(parts, scope));
      case Op::kAnd:
      case Op::kOr: {
        const Value left = Get(parts[0], scope);
        return IsTrue(left) == (node.op == Op::kOr) ? left : Get(parts[1], scope);
      }
      case Op::kChoice:
        return Get(parts[IsTrue(Get(parts[0], scope)) ? 1 : 2], scope);
      case Op::kCompare:
        return Compare(parts, scope);
      case Op::kBuiltin:
        return CallBuiltin(node, scope);
      case Op::kCallMacro:
        return CallMacro(node, scope);
      case Op::kMap:
      case Op::kSelect:
        return Generate(node, scope);
      default: {
        Check(node.op == Op::kCapture);
        Scope inner(arena_, &scope);
        return Capture(parts[0], inner);
      }
    }
  }

  std::span<const Value> GetAll(std::span<const Node> nodes, const Scope& scope) {
    const std::span<Value> values = arena_.Allocate<Value>(nodes.size());
    for (size_t i = 0; i < nodes.size(); ++i) values[i] = Get(nodes[i], scope);
    return values;
  }

  Value MakeDict(std::span<const Value> keys_and_values) {
    std::vector<Entry> entries;
    for (size_t i = 0; i < keys_and_values.size(); i += 2) {
      entries.push_back({keys_and_values[i], keys_and_values[i + 1]});
    }
    return {Dict{Merge(arena_, {}, entries)}};
  }

  Value Compare(std::span<const Node> chain, const Scope& scope) {
    Call call = {arena_, {Get(chain[0], scope)}};
    for (const Node& link : chain.subspan(1)) {
      call.arguments[1] = Get(link.children[0], scope);
      if (!IsTrue(link.builtin->run(call))) return {false};
      call.arguments[0] = call[1];
    }
    return {true};
  }

  Value CallBuiltin(const Node& node, const Scope& scope) {
    Call call = {arena_};
    for (size_t i = 0; i < node.children.size(); ++i)
      call.arguments[i] = Get(node.children[i], scope);
    return node.builtin->run(call);
  }

  // The body sees the scope that holds the macro's name, not the caller's.
  Value CallMacro(const Node& call, const Scope& caller) {
    const auto [callee, home] = caller.Find(call.names[0]);
    if (callee == nullptr || !callee->Is<Macro>()) Refuse("it calls what is not a macro");
    const Node& macro = *callee->As<Macro>()->definition;
    const auto parameters = std::span(macro.names).subspan(1);
    const auto keywords = std::span(call.names).subspan(1);
    const size_t positional = call.children.size() - keywords.size();
    if (positional > parameters.size()) Refuse("a macro gets too many arguments");

    Scope scope(arena_, home);
    for (size_t i = 0; i < call.children.size(); ++i) {
      const Symbol name = i < positional ? parameters[i] : keywords[i - positional];
      arena_.Spend(parameters.size());
      if (scope.Has(name) || std::ranges::find(parameters, name) == parameters.end()) {
        Refuse("a macro gets an argument that it does not take");
      }
      scope.Set(name, Get(call.children[i], caller));
    }
    for (size_t i = positional; i < parameters.size(); ++i) {
      if (!scope.Has(parameters[i])) scope.Set(parameters[i], Get(macro.children[i], scope));
    }
    return Capture(macro.children.back(), scope);
  }

  Value Capture(const Node& body, Scope& scope) {
    const uint32_t line = line_;
    TextBuilder output(arena_);
    Run(body, scope, output);
    line_ = line;
    return {output.Finish()};
  }

  Value Generate(const Node& node, const Scope& outer) {
    const List items = Elements(arena_, Get(node.children[0], outer));
    arena_.Borrow(items.size * sizeof(Value));
    std::vector<Value> results;
    Scope scope(arena_, &outer);
    for (size_t i = 0; i < items.size; ++i) {
      scope.Unpack(node.names, items[i]);
      const Value result = Get(node.children[1], scope);
      if (node.op == Op::kMap || IsTrue(result)) {
        results.push_back(node.op == Op::kMap ? result : items[i]);
      }
    }
    return {MakeList(arena_, results, List::Kind::kGenerator)};
  }

  Arena& arena_;
  std::span<const Value> globals_;
  uint32_t& line_;
};

}  // namespace

void Evaluate(Arena& arena, const Node& root, std::span<const Value> globals, TextBuilder& output,
              uint32_t& line) {
  Scope scope(arena, nullptr);
  Evaluator(arena, globals, line).Run(root, scope, output);
}

}  // namespace sordino::jinja
