#include "oblivious/utf8.h"

#include <gtest/gtest.h>

#include <random>

#include "support/cpu_classes.h"
#include "support/reveal.h"
#include "support/taint.h"

namespace sordino::ct {
namespace {

// Table 3-7 of the Unicode standard, with a replacement for each maximal invalid part.
std::string PlainLossy(std::string_view text) {
  std::string repaired;
  while (!text.empty()) {
    const auto lead = static_cast<uint8_t>(text[0]);
    size_t wanted = lead < 0x80 ? 1 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
    if ((lead >= 0x80 && lead < 0xC2) || lead > 0xF4) wanted = 0;
    uint8_t low = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
    uint8_t high = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
    size_t size = 1;
    for (; size < std::min(wanted, text.size()); ++size, low = 0x80, high = 0xBF) {
      const auto byte = static_cast<uint8_t>(text[size]);
      if (byte < low || byte > high) break;
    }
    repaired += size == wanted ? text.substr(0, size) : "\uFFFD";
    text.remove_prefix(size);
  }
  return repaired;
}

std::string RandomBytes(std::mt19937& random, size_t count) {
  constexpr uint8_t kBorders[] = {0,    0x7F, 0x80, 0x80, 0x8F, 0x90, 0x9F, 0xA0, 0xBF, 0xBF, 0xC1,
                                  0xC2, 0xDF, 0xE0, 0xE1, 0xED, 0xEF, 0xF0, 0xF1, 0xF4, 0xF5};
  std::string bytes(count, 0);
  for (char& byte : bytes) byte = static_cast<char>(kBorders[random() % std::size(kBorders)]);
  return bytes;
}

std::string Unpadded(const RepairedText& text) {
  return PeekText(text.bytes).substr(0, Peek(text.length));
}

TEST(Utf8, ValidationAgreesWithAPlainDecoder) {
  ForEachCpuClass([] {
    std::mt19937 random(1);
    for (int i = 0; i < 50000; ++i) {
      const std::string text = std::string(random() % 70, 'a') + RandomBytes(random, random() % 5);
      ASSERT_EQ(Peek(IsValidUtf8(Classify(text))), PlainLossy(text) == text);
    }
  });
}

TEST(Utf8, RepairIsTheSameHoweverTheStreamIsCut) {
  std::mt19937 random(2);
  Utf8Repairer repairer;
  for (int i = 0; i < 10000; ++i) {
    std::string stream, joined;
    const bool flush = i % 2 == 0;
    for (int left = 5; left > 0; --left) {
      const std::string padded = RandomBytes(random, random() % 6);
      const auto length = static_cast<uint32_t>(random() % (padded.size() + 1));
      const std::string piece =
          Unpadded(repairer.Push(Classify(padded), length, Mask(left == 1 && !flush)));
      ASSERT_EQ(PlainLossy(piece), piece);
      stream += padded.substr(0, length);
      joined += piece;
    }
    if (flush) joined += Unpadded(repairer.Flush());
    ASSERT_EQ(joined, PlainLossy(stream));
  }
}

TEST(Utf8, ACharacterComesOutWithItsLastByte) {
  Utf8Repairer repairer;
  EXPECT_EQ(Unpadded(repairer.Push(Classify("a\xF0"), 2)), "a");
  EXPECT_EQ(Unpadded(repairer.Push(Classify("\x93\x86"), 2)), "");
  EXPECT_EQ(Unpadded(repairer.Push(Classify("\x8F"), 1)), "𓆏");
}

TEST(Utf8Taint, NothingDependsOnTheBytesOrTheirLength) {
  const SecretText text = Classify("a水\xFF\xF0\x93...");
  const auto length = Classify(std::vector<uint32_t>{7});
  ForEachCpuClass([&] {
    Utf8Repairer repairer;
    RepairedText piece, end;
    std::array<Mask, 1> valid;
    const unsigned leaks = CountLeaks([&] {
      valid[0] = IsValidUtf8(text);
      piece = repairer.Push(text, length[0]);
      end = repairer.Flush();
    });
    EXPECT_EQ(leaks, 0);
    EXPECT_TRUE(IsTainted(valid) && IsTainted(piece.bytes) && IsTainted(end.bytes));
  });

  // Control: a plain decoder branches on each byte.
  const std::string_view raw(reinterpret_cast<const char*>(text.data()), text.size());
  EXPECT_GT(CountLeaks([&] { EXPECT_FALSE(PlainLossy(raw).empty()); }), 0);
}

}  // namespace
}  // namespace sordino::ct
