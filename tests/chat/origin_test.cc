#include <gtest/gtest.h>

#include "chat/rendering.h"

namespace sordino {
namespace {

// The text, with the user's bytes between « and », and public ones between ‹ and ›.
std::string Marked(const Result<RenderedChat>& chat) {
  if (!chat.ok()) return chat.error().message;
  constexpr const char* kOpenings[] = {"", "‹", "«"};
  constexpr const char* kClosings[] = {"", "›", "»"};
  std::string marked;
  uint8_t last = 0;
  for (size_t i = 0; i < chat->text.size(); ++i) {
    const uint8_t origin = Peek(chat->origins[i]);
    if (origin != last) marked.append(kClosings[last]).append(kOpenings[origin]);
    marked += static_cast<char>(Peek(chat->text[i]));
    last = origin;
  }
  return marked + kClosings[last];
}

TEST(Origin, FollowsEachByteThroughEveryOperation) {
  const json::Object variables =
      Variables(R"({"s": " a\"b,é ", "d": {"k": [1, 2], "n": null, "f": 0.5}})");
  const std::pair<const char*, const char*> cases[] = {
      {"{{ bos_token + s ~ 1 }}", R"(<s>« a"b,é »1)"},
      {"{{ (' <' + s + '> ') | trim }}", R"(<« a"b,é »>)"},
      {"{{ ('\\n' + s) | trim | tojson }}", R"("«a\"b,é»")"},
      {"{{ ('\\n' + s[:3]) | tojson }}", R"("\n« a\"»")"},
      {"{{ d | tojson }}", R"({"«k»": [«1», «2»], "«n»": «null», "«f»": «0.5»})"},
      {"{{ d }}", "{'«k»': [«1», «2»], '«n»': «None», '«f»': «0.5»}"},
      {"{{ (s + 'x,y').split(',') | join('|') }}", R"(« a"b»|«é »x|y)"},
      {"{{ (s + 'x').split() | join('|') }}", R"(«a"b,é»|x)"},
      {"{{ s | replace(',', '<>') }}", R"(« a"b»<>«é »)"},
      {"{{ '<x>' | replace('x', s[1]) }}", "<«a»>"},
      {"{{ (s + 'xy')[-4:-1] }}", "«é »x"},
      {"{{ ('x' + s[:2]) | upper | reverse }}", "«A »X"},
      {"{{ (s[1] + '-') * 2 }}", "«a»-«a»-"},
      {"{% macro m(x) %}[{{ x }}]{% endmacro %}{{ m(s[1]) }}", "[«a»]"},
      {"{% for k in d %}<{{ k }}>{% endfor %}", "<«k»><«n»><«f»>"},
      {"{{ d.f + 1 }} {{ strftime_now(d | first) }}", "«1.5» «k»"},
  };
  for (const auto& [source, marked] : cases) {
    EXPECT_EQ(Marked(TryRender(source, variables)), marked) << source;
  }
}

TEST(Origin, MarksApplyToTheirBytesAlone) {
  const json::Object variables = Variables(R"({"role": "user", "text": " mine, ours\n"})");
  const SecretView role = *variables[0].second.As<SecretText>();
  const SecretView text = *variables[1].second.As<SecretText>();
  const OriginMark marks[] = {{text.subspan(7), Origin::kPublic}, {role, Origin::kTemplate}};
  EXPECT_EQ(Marked(TryRender("<|{{ role }}|>{{ text.lstrip() | tojson }}", variables, marks)),
            R"(<|user|>"«mine, »‹ours\n›")");
}

TEST(Origin, ARequestCannotSupplyTheTemplatesTokens) {
  EXPECT_EQ(Marked(TryRender("{{ bos_token }}", Variables(R"({"bos_token": "<s>"})"))), "«<s>»");
}

TEST(Origin, AnErrorHidesTheRequestsText) {
  EXPECT_EQ(
      Render("\n{{ raise_exception('No\\n' ~ s ~ ' in ' ~ d) }}", R"({"s": "PIN", "d": {"k": 7}})"),
      "chat template, line 2: No * in {'*': *}");
}

}  // namespace
}  // namespace sordino
