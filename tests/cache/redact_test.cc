#include "cache/redact.h"

#include <gtest/gtest.h>

#include <random>

#include "cache/token_flags.h"
#include "cache/units.h"
#include "oblivious/mask.h"
#include "support/reveal.h"
#include "support/taint.h"

namespace sordino {
namespace {

using Units = std::vector<std::string>;

// A token for each byte. Digits are masked, and the placeholder is '#'.
std::vector<Passage> RedactBytes(std::string_view text) {
  const SecretText bytes = Classify(text);
  Encoding encoding;
  SecretText labels;
  for (uint32_t i = 0; i < text.size(); ++i) {
    encoding.tokens.emplace_back(bytes[i]);
    encoding.begins.emplace_back(i);
    encoding.ends.emplace_back(i + 1);
    labels.push_back(ct::InRange(bytes[i], '0', '9').Bit<uint8_t>());
  }
  const OfferedRange all{0, text.size(), Audience::kDetected};
  return Redact(bytes, encoding, {&all, 1}, labels, '#');
}

Units UnitsOf(std::string_view text) {
  Units units;
  for (const Passage& passage : RedactBytes(text)) {
    for (size_t i = 0; i < passage.units(); ++i) {
      const std::vector<uint32_t> unit = PeekAll(passage.Unit(i));
      units.emplace_back(unit.begin(), unit.end());
    }
  }
  return units;
}

constexpr std::string_view kFirst = "The tide came in early that morning.";
constexpr std::string_view kSecond = " Nobody on the quay had expected it to.";

TEST(Units, EndAtSentencesAndLeaveOutAShortOpeningAndQuestion) {
  const std::string text = fmt::format("{}{} Odd.\n\n", kFirst, kSecond);
  const Units expected = {std::string(kFirst), fmt::format("{} Odd.\n\n", kSecond)};
  EXPECT_EQ(UnitsOf(text + "Why was that?"), expected);
  EXPECT_EQ(UnitsOf("Hello there.\n\n" + text + "When was it then?"), expected);
  EXPECT_EQ(UnitsOf("Read this:\n" + text + "Why so?"), expected);
  EXPECT_EQ(UnitsOf("Too short to be a unit."), Units{});
}

TEST(Units, AParagraphIsCutAlikeWhereverItStands) {
  std::mt19937 random(1);
  const auto paragraph = [&] {
    std::string text;
    for (size_t i = 40 + random() % 900; i > 0; --i) text += "abcdefghijklmnop  ."[random() % 19];
    return "A" + text + "z\n\n";
  };
  for (int round = 0; round < 30; ++round) {
    const std::string text = paragraph();
    const Units alone = UnitsOf(text + "Why so?");
    const Units amid = UnitsOf(paragraph() + text + paragraph() + "How so?");
    ASSERT_FALSE(alone.empty());
    EXPECT_FALSE(std::ranges::search(amid, alone).empty());
    for (const std::string& unit : amid) {
      EXPECT_GE(unit.size(), kMinUnitTokens);
      EXPECT_LT(unit.size(), 300);
    }
  }
}

TEST(Redact, AMaskTakesTheCapitalizedWordsBesideIt) {
  const auto redacted = [](std::string_view middle) {
    return UnitsOf(fmt::format("{} {} came.\n\nWhy so?", kFirst, middle))
        .at(0)
        .substr(kFirst.size());
  };
  EXPECT_EQ(redacted("Then old Chief Olé 12 Of Ely AM"), " Then old# came.\n\n");
  EXPECT_EQ(redacted("so Big Chief 12 AM"), redacted("so 34"));
  EXPECT_EQ(redacted("Ely, 12. Ely"), " Ely,# Ely came.\n\n");
}

TEST(Redact, AMaskTakesItsWordAndIsOneToken) {
  const auto with = [](std::string_view value) {
    return UnitsOf(fmt::format("{} Ring ({}), please, before noon today. Bye", kFirst, value));
  };
  EXPECT_EQ(with("4821"), (Units{std::string(kFirst), " Ring# please, before noon today."}));
  EXPECT_EQ(with("1"), with("555 0100  77"));
  EXPECT_NE(with("a"), with("b"));
}

TEST(FlagsOfTokens, AgreesWithAPlainUnion) {
  std::mt19937 random(2);
  for (int round = 0; round < 50; ++round) {
    std::vector<uint8_t> bytes(1 + random() % 300);
    for (uint8_t& flags : bytes) flags = random() % 4 == 0 ? 1U << random() % 8 : 0;
    Encoding encoding;
    std::vector<uint8_t> expected;
    for (uint32_t first = 0, end = 0; first < bytes.size(); first = end) {
      end = std::min<uint32_t>(bytes.size(), first + 1 + random() % (1 + round % 6));
      uint8_t all = 0;
      for (uint32_t i = first; i < end; ++i) all |= bytes[i];
      for (size_t copies = random() % 5 == 0 ? 3 : 1; copies > 0; --copies) {
        encoding.tokens.emplace_back();
        encoding.begins.emplace_back(first);
        expected.push_back(all);
      }
    }
    EXPECT_EQ(PeekAll(FlagsOfTokens(Classify(bytes), encoding)), expected);
  }
}

TEST(RedactTaint, OnlyMasksAndBordersShow) {
  const std::string text = fmt::format("{} PIN 4821.{}{} Bye", kFirst, kSecond, kSecond);
  std::vector<Passage> passages;
  EXPECT_EQ(CountLeaks([&] { passages = RedactBytes(text); }), 0);
  EXPECT_TRUE(IsTainted(passages.at(0).tokens));

  // Control: an ordinary search for a sentence's end.
  const SecretText secret = Classify(text);
  const uint8_t* bytes = ct::Raw(secret.data());
  EXPECT_GT(CountLeaks([&] { EXPECT_NE(std::find(bytes, bytes + text.size(), '.'), bytes); }), 0);
}

}  // namespace
}  // namespace sordino
