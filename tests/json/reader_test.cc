#include "json/reader.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <random>

#include "support/cpu_classes.h"
#include "support/reveal.h"
#include "support/taint.h"

namespace sordino::json {
namespace {

using Plain = nlohmann::json;
using testing::ElementsAre;
using testing::HasSubstr;

Plain ToPlain(const Value& value) {
  if (const auto* truth = value.As<bool>()) return *truth;
  if (const auto* integer = value.As<int64_t>()) return *integer;
  if (const auto* real = value.As<double>()) return *real;
  if (const auto* text = value.As<SecretText>()) return PeekText(*text);
  if (const auto* ids = value.As<Tokens>()) return PeekAll(*ids);
  Plain plain;
  if (const auto* array = value.As<Array>()) {
    plain = Plain::array();
    for (const Value& item : *array) plain.push_back(ToPlain(item));
  } else if (const auto* object = value.As<Object>()) {
    plain = Plain::object();
    for (const auto& [key, item] : *object) plain[key] = ToPlain(item);
  }
  return plain;
}

std::string RandomString(std::mt19937& random) {
  static const std::vector<std::string> pieces = {
      "a",       "u",       "0041",    " ",       "é",       "水",      "𓆏",      "[1,2]",
      "\\\\",    "\\\"",    "\\/",     "\\b",     "\\f",     "\\n",     "\\r",    "\\t",
      "\\u0000", "\\u007f", "\\u0080", "\\u07FF", "\\u0800", "\\u0022", "\\uffff"};
  std::string text = "\"";
  for (size_t count = random() % 12; count > 0; --count) {
    switch (random() % 6) {
      case 0:
        text += fmt::format("\\u{:04x}", random() % 0xD800);
        break;
      case 1:
        text += fmt::format("\\u{:X}\\u{:x}", 0xD800 + random() % 1024, 0xDC00 + random() % 1024);
        break;
      default:
        text += pieces[random() % pieces.size()];
    }
  }
  return text + '"';
}

std::string RandomJson(std::mt19937& random, int depth) {
  static const std::vector<std::string> scalars = {"null", "true", "false", "0",
                                                   "17",   "-3",   "2.5",   "1E+3"};
  const size_t kind = random() % (depth > 0 ? 5 : 2);
  if (kind == 0) return scalars[random() % scalars.size()];
  if (kind == 1) return RandomString(random);
  std::string items;
  for (size_t count = random() % 5; count > 0; --count) {
    if (kind == 2) items += RandomString(random) + ": ";
    items += kind == 3 ? std::to_string(random() % 999) : RandomJson(random, depth - 1);
    items += random() % 4 == 0 ? "\n" : "";
    items += count > 1 ? "," : "";
  }
  return kind == 2 ? "{" + items + "}" : "[" + items + "]";
}

bool SaturateIds(int /*depth*/, Plain::parse_event_t event, Plain& parsed) {
  if (event == Plain::parse_event_t::array_end &&
      std::ranges::all_of(parsed, &Plain::is_number_unsigned)) {
    for (Plain& id : parsed) id = std::min<uint64_t>(id.get<uint64_t>(), UINT32_MAX);
  }
  return true;
}

void ExpectAgreement(const std::string& body) {
  const Plain expected = Plain::parse(body, SaturateIds, /*allow_exceptions=*/false);
  const Result<Value> value = Parse(Classify(body));
  ASSERT_EQ(value.ok(), !expected.is_discarded()) << body;
  if (value.ok()) {
    ASSERT_EQ(ToPlain(*value).dump(), expected.dump()) << body;
  }
}

std::string Refusal(std::string_view body) {
  const Result<Value> value = Parse(Classify(body));
  return value.ok() ? "accepted" : value.error().message;
}

TEST(Reader, AgreesWithAPlainParser) {
  ForEachCpuClass([] {
    std::mt19937 random(1);
    for (int i = 0; i < 3000 && !testing::Test::HasFailure(); ++i)
      ExpectAgreement(RandomJson(random, 3));
  });
}

TEST(Reader, AgreesOnMutatedBodies) {
  constexpr std::string_view kBytes = "\"\\u,:[]{} 01dD-.e\n\x80\xBF\xC0\xE0\xED\xF4\xFF";
  std::mt19937 random(2);
  for (int i = 0; i < 30000 && !testing::Test::HasFailure(); ++i) {
    std::string body = RandomJson(random, 2);
    for (size_t edits = 1 + random() % 2; edits > 0; --edits) {
      body.replace(random() % (body.size() + 1), random() % 2, random() % 2,
                   kBytes[random() % kBytes.size()]);
    }
    ExpectAgreement(body);
  }
}

TEST(Reader, ArraysOfPlainIntegersBecomeTokens) {
  const Result<Value> value =
      Parse(Classify("[[ 0, 4294967294 ,4294967296,99999999999999999999999], [], [1,-1], [1.0]]"));
  const Array& arrays = *value->As<Array>();
  EXPECT_THAT(PeekAll(*arrays[0].As<Tokens>()),
              ElementsAre(0, UINT32_MAX - 1, UINT32_MAX, UINT32_MAX));
  for (size_t i = 1; i < arrays.size(); ++i) EXPECT_NE(arrays[i].As<Array>(), nullptr);
}

TEST(Reader, SkipsAByteOrderMark) { EXPECT_EQ(Refusal("\xEF\xBB\xBF{}"), "accepted"); }

TEST(Reader, LimitsDepth) {
  const auto nest = [](size_t depth) { return std::string(depth, '[') + std::string(depth, ']'); };
  EXPECT_EQ(Refusal(nest(kMaxDepth)), "accepted");
  EXPECT_THAT(Refusal(nest(kMaxDepth + 1)), HasSubstr("nests"));
  EXPECT_THAT(Refusal(nest(100000)), HasSubstr("nests"));
}

TEST(Reader, NamesTheCauseWithoutQuotingTheBody) {
  const std::pair<const char*, const char*> cases[] = {
      {"\"4821\xFF\"", "UTF-8"},
      {"\"4821", "not closed"},
      {"\"4821\n\"", "control character"},
      {R"("4821\q")", "unknown escape"},
      {R"("4821\u12")", "unknown escape"},
      {R"("4821\ud800")", "lone surrogate"},
      {R"("4821\udc00")", "lone surrogate"},
      {"[4821,,1]", "integers"},
      {"[04821]", "integers"},
      {"{[4821]:1}", "out of place"},
      {"4821e999", "out of range"},
      {"", "missing"},
      // These are refused before the skeleton is made public.
      {"my PIN is 4821", "stray"},
      {R"({"a":"the "4821" code"})", "stray"},
      {R"({"prompt":[4821,7)", "cut short"}};
  for (const auto& [body, cause] : cases) {
    EXPECT_THAT(Refusal(body), AllOf(HasSubstr(cause), Not(HasSubstr("4821")))) << body;
  }
}

TEST(ReaderTaint, StringsAndIdsStaySecret) {
  const SecretText body =
      Classify(R"({"text": "a\n\u00e9\ud80c\udd8f水\"", "ids": [1, 22, 333], "top_p": 0.5})");
  ForEachCpuClass([&] {
    Value value;
    EXPECT_EQ(CountLeaks([&] { value = *Parse(body); }), 0);
    for (const SecretByte& byte : *value.Find("text")->As<SecretText>()) {
      EXPECT_TRUE(IsTainted(std::span(&byte, 1)));
    }
    EXPECT_TRUE(IsTainted(*value.Find("ids")->As<Tokens>()));
  });

  // Control: a plain parser branches on every byte.
  const uint8_t* raw = ct::Raw(body.data());
  EXPECT_GT(CountLeaks([&] { EXPECT_TRUE(Plain::accept(raw, raw + body.size())); }), 0);
}

TEST(FindExcess, NeverRefusesWhatIsWithinTheLimits) {
  const auto excess = [](const std::string& body) { return FindExcess(Classify(body), 4); };
  EXPECT_EQ(excess(R"(["abcd", "\u0041\u0042\"\\", "[[[["])"), Excess::kNone);
  EXPECT_EQ(excess(R"(["abcd", "abcde"])"), Excess::kString);
  EXPECT_EQ(excess(std::string(kMaxDepth, '[') + "]{"), Excess::kNone);
  EXPECT_EQ(excess(std::string(kMaxDepth, '[') + "{"), Excess::kDepth);
}

TEST(FindExcessTaint, OnlyTheAnswerShows) {
  const SecretText body = Classify(R"({"a": ["b\"", 1]})");
  EXPECT_EQ(CountLeaks([&] { FindExcess(body, 4); }), 0);
}

}  // namespace
}  // namespace sordino::json
