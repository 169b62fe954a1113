// What a template gives is compared with jinja2 in tests/python/test_template.py. These tests cover
// what jinja2 has no answer for: loading, refusals and limits.
#include <gtest/gtest.h>

#include <algorithm>
#include <iterator>
#include <random>
#include <sstream>

#include "base/files.h"
#include "chat/rendering.h"
#include "oblivious/utf8.h"
#include "support/scratch_folder.h"

namespace sordino {
namespace {

using Case = std::pair<std::string, std::string>;

std::string LoadError(std::string_view source) {
  const Result<ChatTemplate> parsed = ChatTemplate::Parse(source);
  return parsed.ok() ? "loaded" : parsed.error().message;
}

TEST(Template, RefusesAtLoadWhatItDoesNotSupport) {
  const Case cases[] = {
      {"{% include 'x' %}", R"(the tag "include")"},
      {"{% call m() %}{% endcall %}", R"(the tag "call")"},
      {"{{ x | wordwrap }}", R"(the filter "wordwrap")"},
      {"{{ x | map('title') }}", R"(the filter "title")"},
      {"{{ x is lower }}", R"(the test "lower")"},
      {"{{ x | selectattr('a', 'escaped') }}", R"(the test "escaped")"},
      {"{{ x.append(1) }}", R"(the method "append")"},
      {"{{ lipsum() }}", R"(the function "lipsum")"},
      {"{{ x | int(base=2) }}", R"(the argument "base" of "int")"},
      {"{{ 2 ** 3 }}", R"(the operator "**")"},
      {"{{ '%s' % x }}", R"(formatting with "%")"},
      {"{{ varargs }}", R"(the variable "varargs")"},
      {"{% for x in y recursive %}{% endfor %}", R"(the loop option "recursive")"},
  };
  for (const auto& [source, name] : cases) {
    EXPECT_EQ(LoadError("\n{% if false %}" + source + "{% endif %}"),
              "chat template, line 2: " + name + " is not supported");
  }
}

TEST(Template, NamesTheCauseOfASyntaxError) {
  const Case cases[] = {
      {"{{ x", "a tag is not closed"},
      {"{# x", "a comment is not closed"},
      {"{{ 'x }}", "a string is not closed"},
      {"{{ '\\ud800' }}", "a string has an escape that is not a character"},
      {"{{ 99999999999999999999 }}", "a number is out of range"},
      {"{{ x + }}", "expected a value, not '}}'"},
      {"{{ x ? }}", "the byte 0x3f cannot stand in a tag"},
      {"{% if x %}", "expected 'endif' before the end"},
      {"{% if x %}{% endfor %}", R"(the tag "endfor" is out of place)"},
      {"{% break %}", R"(the tag "break" is out of place)"},
      {"{{ x | tojson(true) }}",
       R"(the argument "ensure_ascii" of "tojson" is supported only as false)"},
      {"\xC3", "it is not valid UTF-8"},
      {Repeat("x", (1 << 20) + 1), "it is over 1048576 bytes long"},
  };
  for (const auto& [source, cause] : cases) {
    EXPECT_EQ(LoadError(source), "chat template, line 1: " + cause);
  }
}

TEST(Template, StopsARunaway) {
  const std::string too_deep = "it nests or recurses too deeply";
  const std::string loop = "{% set n = namespace(x=s) %}{% for i in range(9999) %}";
  const Case cases[] = {
      {"{{" + Repeat("(", 99999) + "}}", too_deep},
      {"{{" + Repeat("not ", 99999) + "}}", too_deep},
      {"{{" + Repeat("- ", 99999) + "}}", too_deep},
      {"{{ s | map(" + Repeat("'map',", 9999) + ") }}", too_deep},
      {Repeat("{% if x %}", 99999), too_deep},
      {"{{ 1" + Repeat("+1", 99999) + "}}", "it nests too deeply"},
      {"{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", too_deep},
      {loop + "{% set n.x = [n.x] %}{% endfor %}{{ n.x }}", too_deep},
      {"{{ range(1000000) }}", "a range has more than 100000 numbers"},
      {loop + "{% for j in range(99999) %}{% endfor %}{% endfor %}", "it takes too many steps"},
      {loop + "{% set n.x = n.x + n.x %}{% endfor %}", "it takes too much memory"},
      {"{{ 9223372036854775807 + 1 }}", "an integer is out of range"},
  };
  for (const auto& [source, cause] : cases) {
    EXPECT_EQ(Render(source, R"({"s": "x"})"), "chat template, line 1: " + cause)
        << source.substr(0, 80);
  }
}

TEST(Template, SecretTextCannotBecomeANumberOrAFormat) {
  for (const char* source : {"{{ s | int }}", "{{ strftime_now(s) }}"}) {
    EXPECT_EQ(Render(source, R"({"s": "4821"})"),
              "chat template, line 1: the request's text cannot serve as a name, a format or a "
              "number");
  }
}

// The limits on work and memory are linear in the input, so whatever is quadratic fails here.
TEST(Template, GatheringAConversationTakesLinearWorkAndMemory) {
  constexpr std::string_view kSource =
      "{% set all = namespace(text='', list=[]) %}{% for m in messages %}"
      "{% set all.text = all.text + m.content.split('</think>')[-1] | trim | tojson %}"
      "{% set all.list = all.list + messages[loop.index0:][:1] %}"
      "{% endfor %}{{ all.text }}{{ all.list | length }}";
  for (const auto& [count, lines] : {std::pair<size_t, size_t>{1, 1000000}, {5000, 200}}) {
    const SecretText text = Classify(" " + Repeat("ten bytes\n", lines));
    json::Object variables;
    variables.emplace_back("messages",
                           json::Value{json::Array(count, {json::Object{{"content", {text}}}})});
    const Result<RenderedChat> chat = TryRender(kSource, variables);
    ASSERT_TRUE(chat.ok()) << chat.error().message;
    const std::string quoted = '"' + Repeat("ten bytes\\n", lines - 1) + "ten bytes\"";
    EXPECT_TRUE(PeekText(chat->text) == Repeat(quoted, count) + std::to_string(count));
  }
}

TEST(Template, AMutatedSourceGivesTextOrOneLine) {
  std::istringstream whole(R"(
      {% macro m ( a , b = 1.5 ) -%} {{ a ~ b * 2 }} {% endmacro %} {# é #}
      {% set n = namespace ( x = [ ] ) %}
      {%- for k , v in d | dictsort if k is string %} {% set n . x = n.x + [ v ] %}
      {{ m ( s [ loop.index : - 1 ] .split ( '\x61' ) ) if k in s else { k : v } | tojson }}
      {% endfor %} {{ n.x | map ( 'trim' ) | join ( s ) }})");
  const std::vector<std::string> seed(std::istream_iterator<std::string>{whole}, {});
  const json::Object variables = Variables(R"({"s": " banana é", "d": {"a": [1], "z": null}})");
  std::mt19937 random(1);
  size_t rendered = 0, refused = 0;
  for (int round = 0; round < 50000; ++round) {
    std::vector<std::string> words = seed;
    for (size_t edits = 1 + random() % 3; edits > 0; --edits) {
      std::string& word = words[random() % words.size()];
      const std::string& other = seed[random() % seed.size()];
      const std::string edited[] = {other, word + other, "", word.substr(0, word.size() / 2),
                                    word + static_cast<char>(random())};
      word = edited[random() % std::size(edited)];
    }
    std::string source;
    for (const std::string& word : words) source.append(word).append(" ");
    if (random() % 8 == 0) source.resize(random() % source.size());

    const Result<RenderedChat> chat = TryRender(source, variables);
    ++(chat.ok() ? rendered : refused);
    ASSERT_TRUE(chat.ok() ? Peek(ct::IsValidUtf8(chat->text))
                          : chat.error().message.find('\n') == std::string::npos)
        << source;
  }
  EXPECT_GT(std::min(rendered, refused), 1000U);
}

class Loading : public testing::Test {
 protected:
  void Write(const char* name, std::string_view content) {
    ASSERT_TRUE(WriteFileAtomically(folder_.path() / name, content).ok());
  }

  std::string LoadAndRender(std::string_view json = "{}") {
    const auto loaded = ChatTemplate::Load(folder_.path());
    if (!loaded.ok()) return loaded.error().message;
    return *loaded ? PeekText((*loaded)->Render(Variables(json))->text) : "no template";
  }

 private:
  ScratchFolder folder_;
};

TEST_F(Loading, AModelMayHaveNoTemplate) {
  EXPECT_EQ(LoadAndRender(), "no template");
  Write("tokenizer_config.json", R"({"chat_template": null})");
  EXPECT_EQ(LoadAndRender(), "no template");
}

TEST_F(Loading, TheJinjaFileComesFirstAndTheConfigGivesTheTokens) {
  Write("tokenizer_config.json", R"({"chat_template": "{{ bos_token }}", "bos_token": "<s>",
      "eos_token": {"content": "</s>"}, "pad_token": null, "add_bos_token": true})");
  EXPECT_EQ(LoadAndRender(), "<s>");
  Write("chat_template.jinja", "{{ eos_token }}{{ pad_token }}{{ add_bos_token }}\n");
  EXPECT_EQ(LoadAndRender(), "</s>");
}

TEST_F(Loading, ToolsChooseAmongNamedTemplates) {
  Write("tokenizer_config.json", R"({"chat_template": [{"name": "tool_use", "template": "tools"},
      {"name": "default", "template": "plain"}]})");
  EXPECT_EQ(LoadAndRender(), "plain");
  EXPECT_EQ(LoadAndRender(R"({"tools": null})"), "plain");
  EXPECT_EQ(LoadAndRender(R"({"tools": [{}]})"), "tools");
}

TEST_F(Loading, ABrokenFileIsAnError) {
  for (const char* config : {"{", "[]", R"({"chat_template": 1})", R"({"chat_template": [{}]})"}) {
    Write("tokenizer_config.json", config);
    EXPECT_NE(LoadAndRender().find("tokenizer_config.json"), std::string::npos) << config;
  }
}

}  // namespace
}  // namespace sordino
