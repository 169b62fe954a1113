#include "chat/parser.h"

#include <utf8proc.h>

#include <algorithm>
#include <initializer_list>
#include <string>
#include <utility>

#include "chat/expression_parser.h"

namespace sordino::jinja {
namespace {

using Kind = Lexeme::Kind;

constexpr size_t kMaxSourceBytes = size_t{1} << 20;

// Jinja reads every line ending as \n, and drops the last.
std::string Normalize(std::string_view source, uint32_t& line) {
  if (source.size() > kMaxSourceBytes) Refuse("it is over {} bytes long", kMaxSourceBytes);
  std::string text;
  while (!source.empty()) {
    int32_t code = 0;
    const auto size = utf8proc_iterate(reinterpret_cast<const uint8_t*>(source.data()),
                                       std::ssize(source), &code);
    if (size < 0) {
      line += std::ranges::count(text, '\n');
      Refuse("it is not valid UTF-8");
    }
    if (!source.starts_with("\r\n")) text += code == '\r' ? "\n" : source.substr(0, size);
    source.remove_prefix(size);
  }
  if (text.ends_with('\n')) text.pop_back();
  return text;
}

class Parser {
 public:
  Parser(Arena& arena, std::string_view source, Symbols& symbols, uint32_t& line)
      : arena_(arena),
        symbols_(symbols),
        line_(line),
        input_(arena, source, line),
        values_(arena, input_, symbols) {}

  Node Template() {
    Node block = Statements({});
    values_.CheckCalls(line_);
    return block;
  }

 private:
  using Tags = std::initializer_list<std::string_view>;

  // Stops at the name of one of the tags `ends`, or with none at the end of the source.
  Node Statements(Tags ends) {
    const Arena::Level level(arena_, Arena::kSyntaxLevels);
    Node block = {Op::kBlock};
    while (!input_.At(Kind::kEnd)) {
      const Lexeme& first = input_.Take();
      if (first.kind == Kind::kText) {
        block.Adopt(MakeNode(Op::kOutput, Constant(first.value)));
      } else if (first.spelling == "{{") {
        block.Adopt(MakeNode(Op::kOutput, values_.Tuple()));
        input_.Expect("}}");
      } else if (std::ranges::find(ends, input_.Peek().spelling) != ends.end()) {
        return block;
      } else {
        block.Adopt(Tag(input_.ExpectName()));
        input_.Expect("%}");
      }
      block.children.back().line = first.line;
    }
    if (ends.size() > 0) input_.RefuseFor(fmt::format("'{}'", *ends.begin()));
    return block;
  }

  Node Body(Tags ends) {
    input_.Expect("%}");
    return Statements(ends);
  }

  // One whose output becomes a value, so that no `break` may leave it.
  Node ClosedBody(std::string_view end) {
    const bool in_loop = std::exchange(in_loop_, false);
    Node body = Body({end});
    in_loop_ = in_loop;
    input_.Take();
    return body;
  }

  Node Tag(std::string_view name) {
    if (name == "if") return If();
    if (name == "for") return For();
    if (name == "set") return Set();
    if (name == "macro") return MacroDefinition();
    if (name == "filter") return MakeNode(Op::kOutput, Capture("endfilter", true));
    // It marks the assistant's text for training, and changes nothing.
    if (name == "generation") return MakeNode(Op::kOutput, Capture("endgeneration", false));
    const bool leaves = name == "break" || name == "continue";
    if (leaves && in_loop_) return {name == "break" ? Op::kBreak : Op::kContinue};
    if (leaves || name.starts_with("end") || name == "else" || name == "elif") {
      Refuse("the tag {:?} is out of place", name);
    }
    Refuse("the tag {:?} is not supported", name);
  }

  Node If() {
    Node choice = {Op::kIf};
    do {
      choice.Adopt(values_.Tuple(false));
      choice.Adopt(Body({"endif", "elif", "else"}));
    } while (input_.TakeIf("elif"));
    if (input_.TakeIf("else")) {
      choice.Adopt(Constant({true}));
      choice.Adopt(Body({"endif"}));
    }
    input_.Take();
    return choice;
  }

  std::vector<Symbol> Targets() {
    const bool bracketed = input_.TakeIf("(");
    std::vector<Symbol> names = {values_.Declaration()};
    while (input_.TakeIf(",")) names.push_back(values_.Declaration());
    if (bracketed) input_.Expect(")");
    return names;
  }

  Node For() {
    const std::vector<Symbol> names = Targets();
    input_.Expect("in");
    Node sequence = values_.Tuple(false);
    const bool filters = input_.TakeIf("if");
    Node condition = filters ? values_.Expression() : Constant();
    if (input_.At("recursive")) Refuse("the loop option \"recursive\" is not supported");

    const size_t loop_uses = values_.loop_uses();
    const bool in_loop = std::exchange(in_loop_, true);
    Node body = Body({"endfor", "else"});
    in_loop_ = in_loop;
    if (filters && values_.loop_uses() == loop_uses && !input_.At("else")) {
      // As in Jinja, the condition sees what earlier rounds did to a namespace.
      body = MakeNode(Op::kIf, std::move(condition), std::move(body));
    } else if (filters) {
      sequence = Named(names, MakeNode(Op::kSelect, std::move(sequence), std::move(condition)));
    }
    Node otherwise = input_.TakeIf("else") ? Body({"endfor"}) : Node{Op::kBlock};
    input_.Take();
    return Named(names,
                 MakeNode(Op::kFor, std::move(sequence), std::move(body), std::move(otherwise)));
  }

  Node Set() {
    Node assignment = {Op::kSet};
    if (input_.Peek(1).spelling == ".") {
      assignment = MakeNode(Op::kSetField, Variable(symbols_.Of(input_.ExpectName())));
      input_.Take();
      assignment.Adopt(Constant({PublicText(arena_, input_.ExpectName())}));
    } else {
      assignment.names = Targets();
    }
    assignment.Adopt(input_.TakeIf("=") ? values_.Tuple() : Capture("endset", input_.TakeIf("|")));
    return assignment;
  }

  // The filters come before the body that they apply to, so they are parsed as a map over it.
  Node Capture(std::string_view end, bool has_filters) {
    if (!has_filters) return MakeNode(Op::kCapture, ClosedBody(end));
    Node filtered = Variable(Symbols::kElement);
    do {
      filtered = values_.Filter(std::move(filtered));
    } while (input_.TakeIf("|"));
    Node results =
        MakeNode(Op::kMap, MakeNode(Op::kList, Capture(end, false)), std::move(filtered));
    return Apply(Filters(), "first", Named({Symbols::kElement}, std::move(results)));
  }

  Node MacroDefinition() {
    if (FindBuiltin(Functions(), input_.Peek().spelling) != nullptr) {
      Refuse("a macro named {:?} is not supported", input_.Peek().spelling);
    }
    Node macro = Named({values_.Declaration()}, {Op::kMacro});
    input_.Expect("(");
    while (!input_.TakeIf(")")) {
      macro.names.push_back(values_.Declaration());
      macro.Adopt(input_.TakeIf("=") ? values_.Expression() : Constant());
      if (!input_.At(")")) input_.Expect(",");
    }
    macro.Adopt(ClosedBody("endmacro"));
    return macro;
  }

  Arena& arena_;
  Symbols& symbols_;
  uint32_t& line_;
  Lexemes input_;
  ExpressionParser values_;
  bool in_loop_ = false;
};

}  // namespace

Node ParseSource(Arena& arena, std::string_view source, Symbols& symbols, uint32_t& line) {
  line = 1;
  const std::string text = Normalize(source, line);
  return Parser(arena, text, symbols, line).Template();
}

}  // namespace sordino::jinja
