#include <gtest/gtest.h>

#include <random>
#include <regex>

#include "detect/pattern_parser.h"
#include "detect/rules.h"
#include "support/reveal.h"

namespace sordino::detect {
namespace {

// The text, with # for each byte in a match.
std::string Hidden(std::string_view pattern, std::string text) {
  Rules rules;
  const Result<Pattern> parsed = ParsePattern(pattern, rules.graph);
  if (!parsed.ok()) return parsed.error().message;
  rules.list.push_back({*parsed, 1});
  const Characters characters(Classify(text));
  const std::string labels = PeekText(characters.ToBytes(rules.Label(characters.all())));
  for (size_t i = 0; i < text.size(); ++i) text[i] = labels[i] ? '#' : text[i];
  return text;
}

std::string RandomPattern(std::mt19937& random, int depth) {
  const std::vector<std::string> atoms = {"a",    "b",   "1",   ".",    "[ab]",
                                          "[^a]", "\\d", "\\W", "[0-a]"};
  const std::vector<std::string> repeats = {"", "", "?", "{2}", "{0,2}", "{1,3}", "*", "+", "{2,}"};
  constexpr size_t kBounded = 6;
  std::string pattern;
  for (size_t items = 1 + random() % 3; items > 0; --items) {
    if (depth > 0 && random() % 3 == 0) {
      pattern += "(" + RandomPattern(random, depth - 1) + "|";
      pattern += RandomPattern(random, depth - 1) + ")";
      pattern += repeats[random() % kBounded];
    } else {
      pattern += atoms[random() % atoms.size()];
      pattern += repeats[random() % repeats.size()];
    }
  }
  return pattern;
}

TEST(Pattern, CoversWhatTheStandardLibraryMatches) {
  std::mt19937 random(1);
  for (int round = 0; round < 1500; ++round) {
    const std::string pattern = RandomPattern(random, 1);
    const std::regex reference(pattern);

    std::string line;
    for (size_t i = random() % 12; i > 0; --i) line += "aab1 "[random() % 5];
    std::string expected = line;
    for (size_t start = 0; start < line.size(); ++start) {
      for (size_t size = 1; start + size <= line.size(); ++size) {
        if (std::regex_match(line.substr(start, size), reference)) {
          expected.replace(start, size, size, '#');
        }
      }
    }
    // The line straddles two words of the bit streams.
    const std::string lead = std::string(54 + random() % 10, '!') + "|";
    ASSERT_EQ(Hidden(R"((?<=\|.*))" + pattern, lead + line), lead + expected) << pattern;
  }
}

TEST(Pattern, LooksAround) {
  EXPECT_EQ(Hidden(R"((?<=id:\s*)\d+)", "id:  12, no 34"), "id:  ##, no 34");
  EXPECT_EQ(Hidden(R"((?<!no )\b\d+)", "12 no 34"), "## no 34");
  EXPECT_EQ(Hidden(R"(\d+(?= ?kg))", "1 kg 2 g 33kg"), "# kg 2 g ##kg");
  EXPECT_EQ(Hidden(R"(\d(?!\d|%))", "12 3% 4"), "1# 3% #");
  EXPECT_EQ(Hidden(R"(^a|b$)", "abab\r\nabab"), "#ba#\r\n#ba#");
  EXPECT_EQ(Hidden(R"(\Ba\B)", "a bab"), "a b#b");
  EXPECT_EQ(Hidden(R"(<(?:(?!>>).)*>>)", "<a>b>>c>>"), "######c>>");
}

TEST(Pattern, ReadsCharactersAndNotBytes) {
  EXPECT_EQ(Hidden("a.b", "a𓆏b"), "######");
  EXPECT_EQ(Hidden(R"(\p{Lu}\p{Ll}+)", "é Éa"), "é ###");
  EXPECT_EQ(Hidden("(?i)[α-γ]k", "ΒK δk"), "### δk");
  EXPECT_EQ(Hidden("(?i:a)b", "Ab AB"), "## AB");
  EXPECT_EQ(Hidden(R"(\b\d+\b)", "水12水 é3"), "水##水 é3");
  EXPECT_EQ(Hidden(R"(\x00\u00e9[]\-])", std::string("\0é-\0é]\0", 9)),
            std::string("########\0", 9));
  EXPECT_EQ(Hidden(R"(水\x00)", "水水"), "水水");  // The padding is not text.
}

TEST(Pattern, TriesChecksumsEverywhere) {
  EXPECT_EQ(Hidden(R"(\b(?&luhn6)\d{3}-\d{3})", "水 123-455 123-456 123-455"),
            "水 ####### 123-456 #######");
}

TEST(Pattern, FindsMatchesAcrossWindows) {
  const std::string value = "<" + std::string(kMaxMatchCharacters - 2, 'x') + ">";
  for (const size_t start : {kWindowCharacters - 1, kWindowCharacters + 1 - value.size()}) {
    std::string text(2 * kWindowCharacters, 'x');
    const std::string hidden = Hidden("<x*>", text.replace(start, value.size(), value));
    EXPECT_TRUE(hidden == text.replace(start, value.size(), value.size(), '#'));
  }
}

TEST(Pattern, NamesThePlaceOfEachMistake) {
  const std::vector<std::tuple<std::string, int, std::string>> cases = {
      {"a(b", 2, "never closed"},
      {"é[b", 2, "never closed"},
      {"ab)", 3, "closes nothing"},
      {"a|*", 3, "nothing to repeat"},
      {"a{x}", 2, "expected {n}"},
      {"a{3,2}", 2, "wrong order"},
      {"a[z-b]", 3, "wrong order"},
      {"a+?", 3, "lazy"},
      {"(ab)+", 5, "give a bound"},
      {R"((a)\1)", 4, "escape is not supported"},
      {R"(a\)", 2, "escape is not supported"},
      {R"(\p{Greek})", 1, "escape is not supported"},
      {R"(\x4)", 1, "2 hex digits"},
      {"[[:alpha:]]", 2, "POSIX"},
      {"a(?P<n>b)", 2, "kind of group"},
      {"(?&lunh)", 1, R"(no checksum named "lunh")"},
      {"a\xFF", 2, "UTF-8"},
      {"a{99999999999999999999}", 2, "too large"},
      {"x(a{100}){100}", 2, "too large"},
      {std::string(5000, 'a'), 4097, "too large"},
      {std::string(100, '('), 33, "nest"},
  };
  for (const auto& [pattern, place, cause] : cases) {
    const std::string error = Hidden(pattern, "");
    EXPECT_TRUE(error.starts_with(fmt::format("at character {}: ", place))) << error;
    EXPECT_NE(error.find(cause), std::string::npos) << error;
  }
}

TEST(Pattern, AnyTextRunsOrIsRefused) {
  constexpr std::string_view kPieces = R"(()()[]{}|?*+\\^$.-,:=!<&iabd012)";
  std::mt19937 random(1);
  int refused = 0;
  constexpr int kRounds = 20000;
  for (int round = 0; round < kRounds; ++round) {
    std::string pattern;
    for (size_t i = random() % 9; i > 0; --i) pattern += kPieces[random() % kPieces.size()];
    const std::string result = Hidden(pattern, "ab1");
    refused += result.starts_with("at character ");
    ASSERT_TRUE(result.size() == 3 || result.starts_with("at character ")) << pattern;
  }
  EXPECT_GT(refused, kRounds / 10);
  EXPECT_LT(refused, kRounds * 9 / 10);
}

}  // namespace
}  // namespace sordino::detect
