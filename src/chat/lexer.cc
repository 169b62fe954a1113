#include "chat/lexer.h"

#include <algorithm>
#include <utility>

#include "chat/characters.h"
#include "chat/literals.h"

namespace sordino::jinja {
namespace {

using Kind = Lexeme::Kind;
constexpr size_t kNowhere = std::string_view::npos;

// Longest first.
constexpr std::string_view kSigns[] = {"**", "//", "==", "!=", "<=", ">=", "+", "-", "*",
                                       "/",  "%",  "~",  "<",  ">",  "=",  ".", ":", "|",
                                       ",",  "(",  ")",  "[",  "]",  "{",  "}"};
constexpr std::string_view kNameBytes =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";

class Lexer {
 public:
  Lexer(Arena& arena, std::string_view source, uint32_t& line)
      : arena_(arena), rest_(source), counted_(source.data()), line_(line) {}

  std::vector<Lexeme> Run() && {
    while (!rest_.empty()) {
      const std::string_view text = Take(NextTag());
      const std::string_view opening = Take(2);
      const char sign = TakeIf("-") ? '-' : TakeIf("+") ? '+' : ' ';
      AddText(text, sign == '-', sign == ' ' && (opening == "{%" || opening == "{#"));
      if (opening == "{#") {
        SkipComment();
      } else if (!opening.empty()) {
        Add(Kind::kSign, opening);
        AddTag(opening == "{%" ? "%}" : "}}");
      }
    }
    Add(Kind::kEnd);
    return std::move(lexemes_);
  }

 private:
  std::string_view Take(size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  bool TakeIf(std::string_view prefix) {
    if (!rest_.starts_with(prefix)) return false;
    rest_.remove_prefix(prefix.size());
    return true;
  }

  void Add(Kind kind, std::string_view spelling = {}, const Value& value = {}) {
    const char* place = std::to_address(rest_.begin());
    line_ += std::count(std::exchange(counted_, place), place, '\n');
    lexemes_.push_back({kind, line_, spelling, value});
  }

  size_t NextTag() const {
    return std::ranges::adjacent_find(
               rest_,
               [](char a, char b) { return a == '{' && (b == '{' || b == '%' || b == '#'); }) -
           rest_.begin();
  }

  void AddText(std::string_view source, bool strips_end, bool strips_indent) {
    Text text = PublicText(arena_, source);
    const size_t last_line = source.rfind('\n') + 1;
    if (strips_end || (strips_indent && (last_line > 0 || at_line_start_))) {
      const size_t solid = Strip(arena_, text, Ends::kRight, std::nullopt).size();
      if (strips_end || solid <= last_line) text = text.Part(0, strips_end ? solid : last_line);
    }
    if (strips_start_) text = Strip(arena_, text, Ends::kLeft, std::nullopt);
    if (text.size() > 0) Add(Kind::kText, {}, {text});
  }

  // `sign` stood before the closing.
  void EndTag(char sign, bool is_block) {
    strips_start_ = sign == '-';
    at_line_start_ = is_block && sign != '+' && TakeIf("\n");
  }

  void SkipComment() {
    const size_t end = rest_.find("#}");
    if (end == kNowhere) Refuse("a comment is not closed");
    const char sign = end > 0 ? rest_[end - 1] : ' ';
    Take(end + 2);
    EndTag(sign, true);
  }

  void AddTag(std::string_view closing) {
    const bool is_block = closing == "%}";
    for (int braces = 0;;) {
      Take(rest_.find_first_not_of(" \t\n\v\f"));
      if (rest_.empty()) Refuse("a tag is not closed");
      const char first = rest_.front();
      const size_t sign_bytes = first == '-' || (first == '+' && is_block) ? 1 : 0;
      if (braces == 0 && rest_.substr(sign_bytes).starts_with(closing)) {
        Take(sign_bytes);
        Add(Kind::kSign, Take(closing.size()));
        EndTag(first, is_block);
        return;
      }
      braces += first == '{' ? 1 : first == '}' ? -1 : 0;
      AddWord();
    }
  }

  void AddWord() {
    if (rest_.front() == '"' || rest_.front() == '\'') {
      Add(Kind::kLiteral, {}, {PublicText(arena_, TakeString(rest_))});
    } else if (kDigits.find(rest_.front()) != kNowhere) {
      Add(Kind::kLiteral, {}, TakeNumber(rest_, lexemes_.back().spelling != "."));
    } else if (kNameBytes.find(rest_.front()) != kNowhere) {
      Add(Kind::kName, Take(rest_.find_first_not_of(kNameBytes)));
    } else {
      const auto* sign = std::ranges::find_if(kSigns, [&](auto s) { return rest_.starts_with(s); });
      if (sign == std::end(kSigns)) {
        Refuse("the byte {:#04x} cannot stand in a tag", static_cast<uint8_t>(rest_.front()));
      }
      Add(Kind::kSign, Take(sign->size()));
    }
  }

  Arena& arena_;
  std::string_view rest_;
  const char* counted_;  // `line_` is the line of this place.
  uint32_t& line_;
  std::vector<Lexeme> lexemes_;
  // About the text that comes next.
  bool strips_start_ = false;
  bool at_line_start_ = true;
};

}  // namespace

Lexemes::Lexemes(Arena& arena, std::string_view source, uint32_t& line)
    : lexemes_(Lexer(arena, source, line).Run()), line_(line) {
  line_ = Peek().line;
}

const Lexeme& Lexemes::Peek(size_t ahead) const {
  return lexemes_[std::min(next_ + ahead, lexemes_.size() - 1)];
}

const Lexeme& Lexemes::Take() {
  const Lexeme& taken = Peek();
  ++next_;
  line_ = taken.line;
  return taken;
}

bool Lexemes::TakeIf(std::string_view spelling) {
  if (!At(spelling)) return false;
  Take();
  return true;
}

void Lexemes::Expect(std::string_view spelling) {
  if (!TakeIf(spelling)) RefuseFor(fmt::format("'{}'", spelling));
}

std::string_view Lexemes::ExpectName() {
  if (!At(Kind::kName)) RefuseFor("a name");
  return Take().spelling;
}

void Lexemes::RefuseFor(std::string_view wanted) const {
  if (At(Kind::kEnd)) Refuse("expected {} before the end", wanted);
  if (Peek().spelling.empty()) Refuse("expected {}, not a literal", wanted);
  Refuse("expected {}, not '{}'", wanted, Peek().spelling);
}

}  // namespace sordino::jinja
