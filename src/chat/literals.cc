#include "chat/literals.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <charconv>

namespace sordino::jinja {
namespace {

std::string TakeCodePoint(std::string_view& rest, int base, size_t min_digits, size_t max_digits) {
  uint32_t code = 0;
  const char* end = rest.data() + std::min(max_digits, rest.size());
  const size_t digits =
      std::from_chars(std::to_address(rest.begin()), end, code, base).ptr - rest.data();
  if (digits < min_digits || !utf8proc_codepoint_valid(static_cast<int32_t>(code))) {
    Refuse("a string has an escape that is not a character");
  }
  rest.remove_prefix(digits);
  std::array<uint8_t, 4> bytes;
  const auto size = utf8proc_encode_char(static_cast<int32_t>(code), bytes.data());
  return {bytes.begin(), bytes.begin() + size};
}

// `rest` starts after the backslash.
std::string TakeEscape(std::string_view& rest) {
  constexpr std::string_view kLetters = "abfnrtv\\'\"", kMeanings = "\a\b\f\n\r\t\v\\'\"";
  const char letter = rest.front();
  if (letter >= '0' && letter <= '7') return TakeCodePoint(rest, 8, 1, 3);
  rest.remove_prefix(1);
  if (letter == 'x') return TakeCodePoint(rest, 16, 2, 2);
  if (letter == 'u') return TakeCodePoint(rest, 16, 4, 4);
  if (letter == 'U') return TakeCodePoint(rest, 16, 8, 8);
  if (letter == 'N') Refuse("the escape \\N is not supported");
  if (letter == '\n') return "";
  if (const size_t i = kLetters.find(letter); i != std::string_view::npos) return {kMeanings[i]};
  return {'\\', letter};
}

// Where the digits that begin at `start` end. Python allows underscores between them.
size_t EndOfDigits(std::string_view text, size_t start) {
  if (start >= text.size() || kDigits.find(text[start]) == std::string_view::npos) return start;
  return std::min(text.find_first_not_of("0123456789_", start), text.size());
}

// Where the number ends if `prefix` and digits follow at `end`; otherwise `end`.
size_t Extend(std::string_view text, size_t end, std::string_view prefix) {
  if (!text.substr(end).starts_with(prefix)) return end;
  const size_t start = end + prefix.size(), longer = EndOfDigits(text, start);
  return longer > start ? longer : end;
}

template <typename T>
Value Read(std::string digits) {
  std::erase(digits, '_');
  T number = 0;
  if (std::from_chars(digits.data(), digits.data() + digits.size(), number).ec != std::errc()) {
    Refuse("a number is out of range");
  }
  return {number};
}

}  // namespace

std::string TakeString(std::string_view& rest) {
  const char quote = rest.front();
  rest.remove_prefix(1);
  std::string text;
  while (!rest.empty()) {
    const char byte = rest.front();
    rest.remove_prefix(1);
    if (byte == quote) return text;
    text += byte == '\\' && !rest.empty() ? TakeEscape(rest) : std::string{byte};
  }
  Refuse("a string is not closed");
}

Value TakeNumber(std::string_view& rest, bool may_be_float) {
  const size_t whole = EndOfDigits(rest, 0);
  size_t end = whole;
  if (may_be_float) {
    const size_t mantissa = end = Extend(rest, whole, ".");
    for (const std::string_view exponent : {"e", "e+", "e-", "E", "E+", "E-"}) {
      end = std::max(end, Extend(rest, mantissa, exponent));
    }
  }
  const std::string digits(rest.substr(0, end));
  rest.remove_prefix(end);
  return end == whole ? Read<int64_t>(digits) : Read<double>(digits);
}

}  // namespace sordino::jinja
