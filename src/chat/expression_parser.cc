#include "chat/expression_parser.h"

#include <algorithm>
#include <array>
#include <utility>

namespace sordino::jinja {
namespace {

using Kind = Lexeme::Kind;

// Loosest first.
constexpr std::array<std::array<std::string_view, 4>, 3> kPrecedence = {
    {{"+", "-"}, {"~"}, {"*", "/", "//", "%"}}};
constexpr std::array<std::string_view, 7> kComparisons = {"==", "!=", "<", "<=", ">", ">=", "in"};

bool IsSignAmong(const Lexeme& lexeme, std::span<const std::string_view> signs) {
  return !lexeme.spelling.empty() && std::ranges::find(signs, lexeme.spelling) != signs.end();
}

}  // namespace

template <typename ParseItem>
void ExpressionParser::CommaList(std::string_view closing, ParseItem parse_item) {
  while (!input_.TakeIf(closing)) {
    parse_item();
    if (!input_.At(closing)) input_.Expect(",");
  }
}

Node ExpressionParser::Tuple(bool with_choice) {
  const auto item = [&] { return with_choice ? Expression() : Logic(Op::kOr); };
  Node first = item();
  if (!input_.At(",")) return first;
  Node tuple = MakeNode(Op::kTuple, std::move(first));
  while (input_.TakeIf(",") && !input_.At(")") && !input_.At("}}") && !input_.At("%}")) {
    tuple.Adopt(item());
  }
  return tuple;
}

Node ExpressionParser::Expression() {
  const Arena::Level level(arena_, Arena::kSyntaxLevels);
  Node value = Logic(Op::kOr);
  while (input_.TakeIf("if")) {
    value = MakeNode(Op::kChoice, Logic(Op::kOr), std::move(value));
    value.Adopt(input_.TakeIf("else") ? Expression() : Constant());
  }
  return value;
}

Node ExpressionParser::Logic(Op op) {
  const auto operand = [&] { return op == Op::kOr ? Logic(Op::kAnd) : Negation(); };
  Node left = operand();
  while (input_.TakeIf(op == Op::kOr ? "or" : "and"))
    left = MakeNode(op, std::move(left), operand());
  return left;
}

Node ExpressionParser::Negation() {
  if (!input_.TakeIf("not")) return Comparison();
  const Arena::Level level(arena_, Arena::kSyntaxLevels);
  return Not(Negation());
}

Node ExpressionParser::Comparison() {
  Node chain = MakeNode(Op::kCompare, Binary(0));
  while (true) {
    const bool negated = input_.Peek(1).spelling == "in" && input_.TakeIf("not");
    if (!IsSignAmong(input_.Peek(), kComparisons)) break;
    const std::string_view sign = input_.Take().spelling;
    chain.Adopt(Apply(Tests(), negated ? "not in" : sign, Binary(0)));
  }
  if (chain.children.size() > 1) return chain;
  return std::move(chain.children[0]);
}

Node ExpressionParser::Binary(size_t precedence) {
  if (precedence == kPrecedence.size()) return Operand();
  Node left = Binary(precedence + 1);
  while (IsSignAmong(input_.Peek(), kPrecedence[precedence])) {
    const std::string_view sign = input_.Take().spelling;
    if (sign == "%" && left.constant.Is<Text>()) Refuse("formatting with \"%\" is not supported");
    left = Apply(Arithmetic(), sign, std::move(left), Binary(precedence + 1));
  }
  return left;
}

Node ExpressionParser::Operand() {
  Node operand = Unary();
  while (input_.At("|") || input_.At("is")) {
    operand = input_.Take().spelling == "|" ? Filter(std::move(operand)) : Test(std::move(operand));
  }
  if (input_.At("**")) Refuse("the operator \"**\" is not supported");
  return operand;
}

Node ExpressionParser::Unary() {
  if (!input_.At("-") && !input_.At("+")) return Postfix(Primary());
  const Arena::Level level(arena_, Arena::kSyntaxLevels);
  if (input_.Take().spelling == "-") return Apply(Arithmetic(), "negate", Unary());
  return Apply(Arithmetic(), "+", Constant({int64_t{0}}), Unary());
}

Node ExpressionParser::Primary() {
  if (input_.At(Kind::kName)) return Name();
  if (input_.At(Kind::kLiteral)) {
    Value literal = input_.Take().value;
    while (literal.Is<Text>() && input_.Peek().value.Is<Text>()) {
      literal = {Concatenate(arena_, TextOf(literal), TextOf(input_.Take().value))};
    }
    return Constant(literal);
  }
  if (input_.TakeIf("(")) {
    Node inner = input_.At(")") ? Node{Op::kTuple} : Tuple();
    input_.Expect(")");
    return inner;
  }
  if (input_.TakeIf("[")) {
    Node list = {Op::kList};
    CommaList("]", [&] { list.Adopt(Expression()); });
    return list;
  }
  if (!input_.TakeIf("{")) input_.RefuseFor("a value");
  Node dict = {Op::kDict};
  CommaList("}", [&] {
    dict.Adopt(Expression());
    input_.Expect(":");
    dict.Adopt(Expression());
  });
  return dict;
}

Node ExpressionParser::Name() {
  const Lexeme& lexeme = input_.Take();
  const std::string_view name = lexeme.spelling;
  if (name == "true" || name == "True") return Constant({true});
  if (name == "false" || name == "False") return Constant({false});
  if (name == "none" || name == "None") return Constant({None()});
  if ((name == "varargs" || name == "kwargs") && !declared_.contains(name)) {
    Refuse("the variable {:?} is not supported", name);
  }
  if (name == "loop") ++loop_uses_;
  if (!input_.At("(")) return Variable(symbols_.Of(name));
  if (FindBuiltin(Functions(), name) != nullptr)
    return CallFunction(arena_, name, ArgumentsIfAny());

  call_lines_.try_emplace(name, lexeme.line);
  Node call = Named({symbols_.Of(name)}, {Op::kCallMacro});
  for (Argument& argument : ArgumentsIfAny()) {
    if (argument.keyword == "**") Refuse("the argument \"**\" of a macro is not supported");
    if (!argument.keyword.empty()) call.names.push_back(symbols_.Of(argument.keyword));
    call.Adopt(std::move(argument.value));
  }
  return call;
}

Node ExpressionParser::Postfix(Node subject) {
  while (input_.At("[") || input_.At(".")) {
    if (input_.Take().spelling == "[") {
      subject = Subscript(std::move(subject));
    } else if (input_.Peek().value.Is<int64_t>()) {
      subject = Apply(Accessors(), "item", std::move(subject), Constant(input_.Take().value));
    } else if (const std::string_view name = input_.ExpectName(); input_.At("(")) {
      subject = CallMethod(arena_, name, std::move(subject), ArgumentsIfAny());
    } else {
      subject =
          Apply(Accessors(), "attribute", std::move(subject), Constant({PublicText(arena_, name)}));
    }
  }
  if (input_.At("(")) Refuse("calling a computed value is not supported");
  return subject;
}

Node ExpressionParser::Subscript(Node subject) {
  const auto bound = [&] {
    return input_.At(":") || input_.At("]") ? Constant({None()}) : Expression();
  };
  Node access = Apply(Accessors(), "item", std::move(subject), bound());
  if (input_.TakeIf(":")) {
    access.builtin = FindBuiltin(Accessors(), "slice");
    access.Adopt(bound());
    access.Adopt(input_.TakeIf(":") ? bound() : Constant({None()}));
  }
  input_.Expect("]");
  return access;
}

Node ExpressionParser::Filter(Node subject) {
  const std::string_view name = input_.ExpectName();
  return CallFilter(arena_, name, std::move(subject), ArgumentsIfAny());
}

Node ExpressionParser::Test(Node subject) {
  const bool negated = input_.TakeIf("not");
  const std::string_view name = input_.ExpectName();
  const bool ends = input_.At("else") || input_.At("or") || input_.At("and");
  Arguments arguments;
  if (input_.At(Kind::kLiteral) || input_.At("[") || input_.At("{") ||
      (input_.At(Kind::kName) && !ends)) {
    arguments.push_back({"", Postfix(Primary())});
  } else {
    arguments = ArgumentsIfAny();
  }
  Node test = CallTest(arena_, name, std::move(subject), std::move(arguments));
  if (!negated) return test;
  return Not(std::move(test));
}

Arguments ExpressionParser::ArgumentsIfAny() {
  Arguments arguments;
  if (!input_.TakeIf("(")) return arguments;
  CommaList(")", [&] {
    if (input_.At("*")) Refuse("the argument \"*\" is not supported");
    std::string_view keyword;
    if (input_.At("**")) {
      keyword = input_.Take().spelling;
    } else if (input_.Peek(1).spelling == "=") {
      keyword = input_.ExpectName();
      input_.Take();
    }
    if (const std::string_view last = arguments.empty() ? "" : arguments.back().keyword;
        !last.empty()) {
      if (keyword.empty()) Refuse("a positional argument follows a keyword");
      if (keyword == "**" || last == "**") Refuse("\"**\" beside keywords is not supported");
    }
    arguments.push_back({keyword, Expression()});
  });
  return arguments;
}

Symbol ExpressionParser::Declaration() {
  const std::string_view name = input_.ExpectName();
  declared_.insert(name);
  return symbols_.Of(name);
}

void ExpressionParser::CheckCalls(uint32_t& line) const {
  for (const auto& [name, call_line] : call_lines_) {
    line = call_line;
    if (!declared_.contains(name)) Refuse("the function {:?} is not supported", name);
  }
}

}  // namespace sordino::jinja
