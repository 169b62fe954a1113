#include "json/writer.h"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "base/result.h"
#include "json/reader.h"
#include "support/reveal.h"
#include "support/taint.h"

namespace sordino::json {
namespace {

std::string Exact(Writer writer) { return PeekText(writer.FinishExact()); }

TEST(Writer, EscapesStrings) {
  EXPECT_EQ(Exact(Writer().String(Classify("a\"\\/\b\f\n\r\t\x01\x1f水"))),
            R"("a\"\\/\b\f\n\r\t\u0001\u001f水")");
  EXPECT_EQ(Exact(Writer().String(Classify("abc"), 2)), R"("ab")");
  EXPECT_EQ(Exact(Writer().String({})), R"("")");
}

TEST(Writer, EveryAsciiByteIsReadBack) {
  std::string text;
  for (int byte = 0; byte < 128; ++byte) text += static_cast<char>(byte);
  const Result<Value> value = Parse(Writer().String(Classify(text)).FinishPadded());
  EXPECT_EQ(PeekText(*value->As<SecretText>()), text);
}

TEST(Writer, WritesIntegersAndBytes) {
  const Tokens ids = {0, 9, 10, 1000000000, UINT32_MAX};
  EXPECT_EQ(Exact(Writer().Integers(ids)), "[0,9,10,1000000000,4294967295]");
  const SecretText bytes = {0, 10, 255, 7};
  EXPECT_EQ(Exact(Writer().Bytes(bytes, 3)), "[0,10,255]");
  EXPECT_EQ(Exact(Writer().Bytes(bytes, 0)), "[]");
  EXPECT_EQ(Exact(Writer().RawIf(ct::Mask(false), "1").RawIf(ct::Mask(true), "2")), "2");
}

TEST(Writer, WritesFloatsToSixDecimals) {
  EXPECT_EQ(Exact(Writer().Float(0.0F)), "0.000000");
  EXPECT_EQ(Exact(Writer().Float(-0.9999999F)), "-1.000000");
  EXPECT_EQ(Exact(Writer().Float(INFINITY)), "9999.000000");
  EXPECT_EQ(Exact(Writer().Float(-INFINITY)), "-9999.000000");
  EXPECT_EQ(Exact(Writer().Float(NAN)), "-9999.000000");
  std::mt19937 random(1);
  for (int i = 0; i < 2000; ++i) {
    const float value = -std::exp(std::uniform_real_distribution<float>(-16, 9)(random));
    ASSERT_NEAR(std::stod(Exact(Writer().Float(value))), value, 5.1e-7);
  }
}

TEST(Writer, PaddedSizeIgnoresContent) {
  const auto frame = [](std::string_view text, uint32_t length, float logprob) {
    Writer writer;
    writer.Raw("[").String(Classify(text), length, 2).Raw(",").Float(logprob).Raw("]");
    return PeekText(writer.FinishPadded());
  };
  const std::string longest = frame("\x01\x02....", 2, -1234.5F);
  EXPECT_EQ(longest, R"(["\u0001\u0002",-1234.500000])");
  EXPECT_EQ(frame("a.....", 1, 0), fmt::format("{:{}}", R"(["a",0.000000])", longest.size()));
}

TEST(WriterTaint, NothingDependsOnTheValues) {
  const SecretText text = Classify("a\n\"水\x01");
  const Tokens numbers = Classify(std::vector<uint32_t>{3, 49151});
  const auto logprobs = Classify(std::vector<float>{-1.25F});
  Writer writer;
  SecretText padded, exact;
  const unsigned leaks = CountLeaks([&] {
    writer.String(text).String(text, numbers[0]).Bytes(text, numbers[0]).Integers(numbers);
    writer.Float(logprobs[0]).RawIf(ct::Equal(numbers[0], 3), "null");
    padded = Writer(writer).FinishPadded();
    exact = writer.FinishExact();
  });
  EXPECT_EQ(leaks, 0);
  EXPECT_TRUE(IsTainted(padded));
  EXPECT_TRUE(IsTainted(exact));

  // Control: ordinary formatting branches on the number.
  EXPECT_GT(CountLeaks([&] { EXPECT_EQ(fmt::format("{}", numbers[1].raw()), "49151"); }), 0);
}

}  // namespace
}  // namespace sordino::json
