#include "verify/inputs.h"

#include <algorithm>
#include <array>
#include <random>
#include <ranges>
#include <string_view>

namespace sordino::verify {
namespace {

// A text opens with its theme. The rest is part filler that takes a token for almost every byte,
// and part filler that takes few, so their border sets the number of tokens.
struct Kind {
  std::string_view theme;
  std::string_view dense;
  std::string_view sparse;

  std::string Text(size_t bytes, size_t dense_bytes) const {
    std::string text;
    do {
      text += theme;
    } while (text.size() + theme.size() <= bytes / 3);
    for (size_t i = 0; i < dense_bytes && text.size() < bytes; ++i) text += dense[i % dense.size()];
    for (size_t i = 0; text.size() < bytes; ++i) text += sparse[i % sparse.size()];
    return text;
  }
};

constexpr std::array<Kind, 3> kKinds = {{
    {"I lost my card today. It's PIN 4821;\nplease don't tell. ", "7;3!9?", " the"},
    {"if (x[i]  != 0x1F) { return \"<s></s><|im_end|>; } ", "q1z2j3", "    and    "},
    {"水曜日に😀 Привет\te\u0301\u1100\u1161 ٣ ﬁ▁é ", "0x,1K.", " there is"},
}};

}  // namespace

Inputs Padded(Inputs texts, size_t bytes) {
  char letter = 'w';
  for (std::string& text : texts) {
    Check(text.size() <= bytes);
    text.resize(bytes, letter++);
  }
  return texts;
}

Inputs Prose() {
  Inputs texts;
  for (const Kind& kind : kKinds) texts.emplace_back(kind.theme);
  return Padded(std::move(texts), kProseBytes);
}

Result<Inputs> TextsOfEqualTokens(const Encoder& encoder, size_t bytes) {
  constexpr size_t kTries = 16;
  const auto tokens = [&](const std::string& text) {
    return encoder.Encode(Classify(text)).size();
  };
  size_t fewest = 0;
  for (const Kind& kind : kKinds) fewest = std::max(fewest, tokens(kind.Text(bytes, 0)));
  for (size_t goal = fewest + 1; goal <= fewest + kTries; ++goal) {
    Inputs texts;
    for (const Kind& kind : kKinds) {
      const auto borders = std::views::iota(size_t{0}, bytes);
      const auto border = std::ranges::partition_point(
          borders, [&](size_t dense) { return tokens(kind.Text(bytes, dense)) < goal; });
      texts.push_back(kind.Text(bytes, border - borders.begin()));
      if (tokens(texts.back()) != goal) texts.pop_back();
    }
    if (texts.size() == kKinds.size()) return texts;
  }
  return Fail("found no unlike texts with equal numbers of tokens");
}

Inputs Ids(size_t count, uint32_t limit) {
  std::mt19937 random(count);
  std::vector<uint32_t> scattered(count), falling(count);
  for (uint32_t i = 0; i < count; ++i) {
    scattered[i] = random() % limit;
    falling[i] = limit - 1 - i % limit;
  }
  return {BytesOf(scattered), BytesOf(std::vector<uint32_t>(count)), BytesOf(falling)};
}

}  // namespace sordino::verify
