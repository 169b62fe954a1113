#include "detect/repeats.h"

#include <gtest/gtest.h>

#include <random>

#include "marking.h"

namespace sordino::detect {
namespace {

TEST(Repeats, MasksEveryOccurrenceOfAValue) {
  const auto rules = RulesOf({.types = {"v"}, .patterns = {{"v", R"((?<=\[)[^\[\]]+(?=\]))"}}});
  for (const char* marked : {
           "<v:4821> or 48210, [<v:4821>], x<v:4821>.",
           "[<v:Ada Quill>] Quill, Ada, ada quill, <v:Ada\nQuill>",
           "<v:a b c d e>; a b, d e; [<v:a b c d e>]",
           "([<v:+44 20!!>]) is <v:+44 20!!> and <v:44 20>",
           "[<v:张三>]张四和<v:张三>说",
       }) {
    ExpectMarks(*rules, marked);
  }
}

TEST(Repeats, MissesNoneInRandomText) {
  std::mt19937 random(1);
  for (int round = 0; round < 300; ++round) {
    std::string text;
    for (size_t i = 8 + random() % 200; i > 0; --i) text += {"abc"[random() % 3], ' '};
    const size_t size = 2 * (random() % 6) + 1;
    const size_t start = 2 * (random() % ((text.size() - size) / 2));
    SecretText found(text.size());
    std::fill_n(&found[start], size, 7);

    // Of a long value, each three words in a row count.
    std::string expected(text.size(), 0);
    const size_t part = std::min<size_t>(size, 5);
    for (size_t from = start; from + part <= start + size; from += 2) {
      for (size_t to = 0; to + part <= text.size(); to += 2) {
        if (text.compare(to, part, text, from, part) == 0) expected.replace(to, part, part, 7);
      }
    }
    ASSERT_EQ(PeekText(LabelRepeats(Characters(Classify(text)).all(), {found})), expected) << text;
  }
}

}  // namespace
}  // namespace sordino::detect
