#include "chat/template.h"

#include <vector>

#include "chat/compare.h"
#include "chat/evaluator.h"
#include "chat/parser.h"
#include "chat/variables.h"

namespace sordino {

struct ChatTemplate::Program {
  std::string source;
  jinja::Arena constants;
  jinja::Symbols symbols;
  jinja::Node root = {jinja::Op::kBlock};
  std::vector<jinja::Value> globals;  // By symbol.

  // Does nothing unless the template names the variable.
  void Define(std::string_view name, const jinja::Value& value,
              std::vector<jinja::Value>& values) const {
    const auto symbol = symbols.numbers().find(name);
    if (symbol != symbols.numbers().end()) values[symbol->second] = value;
  }
};

Result<ChatTemplate> ChatTemplate::Parse(std::string_view source, const NamedTokens& tokens) {
  const auto program = std::make_shared<Program>();
  program->source = source;
  const auto define = [&](std::string_view name, const jinja::Value& value) {
    program->Define(name, value, program->globals);
  };
  uint32_t line = 0;
  try {
    program->root = jinja::ParseSource(program->constants, source, program->symbols, line);
    program->globals.resize(program->symbols.numbers().size());
    for (const jinja::Builtin& function : jinja::Functions()) {
      define(function.name, {jinja::Function()});
    }
    // transformers always passes these three.
    define("tools", {jinja::None()});
    define("documents", {jinja::None()});
    define("add_generation_prompt", {false});
    for (const auto& [name, text] : tokens) {
      define(name, {jinja::PublicText(program->constants, text)});
    }
  } catch (const jinja::Fault& fault) {
    return Fail("chat template, line {}: {}", line, fault.what());
  }
  return ChatTemplate(program);
}

bool ChatTemplate::Mentions(std::string_view text) const {
  return (tool_program_ ? tool_program_ : program_)->source.find(text) != std::string::npos;
}

Result<RenderedChat> ChatTemplate::Render(const json::Object& variables,
                                          std::span<const OriginMark> marks) const {
  jinja::Arena arena;
  jinja::TextBuilder output(arena);
  const Program* program = program_.get();
  uint32_t line = 1;
  try {
    const jinja::Dict given = jinja::ImportVariables(arena, variables, marks);
    const jinja::Entry* tools = Find(arena, given.entries, {PublicText(arena, "tools")});
    if (tool_program_ && tools != nullptr && !tools->value.IsAbsent())
      program = tool_program_.get();
    std::vector<jinja::Value> globals = program->globals;
    for (const auto& [name, value] : given.entries) {
      program->Define(Spelling(TextOf(name)), value, globals);
    }
    Evaluate(arena, program->root, globals, output, line);
  } catch (const jinja::Fault& fault) {
    return Fail("chat template, line {}: {}", line, fault.what());
  }

  const std::span<const jinja::Cell> cells = output.cells();
  RenderedChat chat = {SecretText(cells.size()), SecretText(cells.size())};
  for (size_t i = 0; i < cells.size(); ++i) {
    chat.text[i] = jinja::ByteOf(cells[i]);
    chat.origins[i] = jinja::OriginOf(cells[i]);
  }
  return chat;
}

}  // namespace sordino
