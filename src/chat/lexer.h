// Cuts a template into lexemes, as Jinja does with trim_blocks and lstrip_blocks. A template's
// source is public.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "chat/value.h"

namespace sordino::jinja {

struct Lexeme {
  enum class Kind : uint8_t { kText, kName, kLiteral, kSign, kEnd };

  Kind kind;
  uint32_t line;
  // Of a name or a sign. The signs include {{, }}, {% and %}.
  std::string_view spelling = {};
  Value value = {};  // Of text or a literal.
};

// The lexemes, and a place among them. `source` and `arena` must outlive it.
class Lexemes {
 public:
  // `line` follows the place, for errors.
  Lexemes(Arena& arena, std::string_view source, uint32_t& line);

  const Lexeme& Peek(size_t ahead = 0) const;
  const Lexeme& Take();
  bool At(Lexeme::Kind kind) const { return Peek().kind == kind; }
  bool At(std::string_view spelling) const { return Peek().spelling == spelling; }
  bool TakeIf(std::string_view spelling);
  void Expect(std::string_view spelling);
  std::string_view ExpectName();
  [[noreturn]] void RefuseFor(std::string_view wanted) const;

 private:
  std::vector<Lexeme> lexemes_;
  size_t next_ = 0;
  uint32_t& line_;
};

}  // namespace sordino::jinja
