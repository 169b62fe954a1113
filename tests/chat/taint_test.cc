#include "support/taint.h"

#include "chat/rendering.h"

namespace sordino {
namespace {

constexpr std::string_view kVariables = R"({
    "s": " \u3000It's \"4821\",\n</think> é\u200d世 😀\u0001 ", "t": "é\u200d", "ids": [4821, 7],
    "words": ["pin", "Key", "pin"], "d": {"a": ["x\ty", {"b": "\\"}], "c": 1.5}})";

TEST(TemplateTaint, NoOperationBranchesOrIndexesOnText) {
  const json::Object variables = Variables(kVariables);
  // The conditions stand beside some text, as their own results are public.
  for (const char* expression : {
           "'<' + s ~ t * 2",
           "s | trim, s.lstrip(t), s.rstrip(' '), 'éa'.strip(t)",
           "s[2:-3], s[4], s[::-2], s | list, s | first, s | last, s | reverse",
           "s.split(), s.split(none, 1), s.split('</think>'), s.split(t, 1)",
           "s | replace('\\n', '<br>'), s.replace(t, ''), s.replace(',', ';')",
           "'axb'.replace('x', s)",
           "s | upper, s.lower(), s | capitalize",
           "[s, d, ids] | tojson(indent=2, sort_keys=true)",
           "s | length",
           "ids[0]",
           "t, s == t, t == 'abcde', s < t, t in s, t in words, t in d, d == d, d[words[0][0]]",
           "t, s.startswith(t), s.endswith(('a', t)), s | length > 3, ids[0] == 1, not ids[1]",
           "words | sort, words | unique | list, words | max, words | join(t), {t: s} | dictsort",
           "words | map('upper') | select('ne', 'PIN') | list",
       }) {
    const std::string source =
        fmt::format("{{% macro m(x) %}}{{{{ x }}}}{{% endmacro %}}{{{{ m(({})) }}}}", expression);
    const unsigned leaks = CountLeaks([&] {
      const Result<RenderedChat> chat = TryRender(source, variables);
      ASSERT_TRUE(chat.ok()) << chat.error().message;
      EXPECT_TRUE(IsTainted(chat->text)) << expression;
    });
    EXPECT_EQ(leaks, 0U) << expression;
  }
}

TEST(TemplateTaint, WhereAReplacementLandsStaysSecret) {
  const Result<RenderedChat> chat = TryRender("{{ s | replace(',', ';') }}", Variables(kVariables));
  EXPECT_TRUE(IsTainted(chat->origins));
}

TEST(TemplateTaint, AnErrorHoldsNoSecret) {
  std::string error;
  EXPECT_EQ(CountLeaks([&] { error = Render("{{ raise_exception('No ' + s) }}", kVariables); }),
            0U);
  EXPECT_EQ(error, "chat template, line 1: No *");
}

TEST(TemplateTaint, AnOrdinaryTrimIsCaught) {
  const Result<RenderedChat> chat = TryRender("{{ s }}", Variables(kVariables));
  const std::string_view text(reinterpret_cast<const char*>(chat->text.data()), chat->text.size());
  volatile size_t start = 0;
  EXPECT_GT(CountLeaks([&] { start = text.find_first_not_of(" \n"); }), 0U);
}

}  // namespace
}  // namespace sordino
