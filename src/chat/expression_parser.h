// Parses Jinja's expressions.
#pragma once

#include <map>
#include <set>
#include <string_view>

#include "chat/calls.h"
#include "chat/lexer.h"
#include "chat/syntax.h"

namespace sordino::jinja {

class ExpressionParser {
 public:
  ExpressionParser(Arena& arena, Lexemes& input, Symbols& symbols)
      : arena_(arena), input_(input), symbols_(symbols) {}

  Node Expression();
  // One expression, or several with commas. Where an `if` may follow, `with_choice` is false.
  Node Tuple(bool with_choice = true);
  // The next filter's name and arguments.
  Node Filter(Node subject);

  // Reads a name that the template gives a value to.
  Symbol Declaration();
  // Refuses a call of a name that was never declared.
  void CheckCalls(uint32_t& line) const;
  // How often `loop` has been named so far.
  size_t loop_uses() const { return loop_uses_; }

 private:
  Node Logic(Op op);
  Node Negation();
  Node Comparison();
  Node Binary(size_t precedence);
  Node Unary();
  Node Operand();
  Node Primary();
  Node Name();
  Node Postfix(Node subject);
  Node Subscript(Node subject);
  Node Test(Node subject);
  Arguments ArgumentsIfAny();
  template <typename ParseItem>
  void CommaList(std::string_view closing, ParseItem parse_item);

  Arena& arena_;
  Lexemes& input_;
  Symbols& symbols_;
  std::set<std::string_view> declared_;
  std::map<std::string_view, uint32_t> call_lines_;
  size_t loop_uses_ = 0;
};

}  // namespace sordino::jinja
