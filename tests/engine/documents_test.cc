#include "engine/test_engine.h"
#include "support/tiny_families.h"

namespace sordino {
namespace {

std::vector<Token> Quoting(std::span<const Token> text, uint32_t seed = 1) {
  return Join(RandomTokens(21, seed), text, RandomTokens(6, 2));
}

TEST(Documents, EveryFamilyReusesAQuotationAtAnyOffset) {
  const std::vector<Token> text = RandomTokens(500, 10);
  for (const std::string_view family : kTinyFamilies) {
    SCOPED_TRACE(family);
    TestEngine engine({.model = {family}, .recompute = 0.1});
    engine.Publish("text", text);
    const Reply reply = engine.Send(kBob, Quoting(std::span(text).subspan(5, 300)));
    EXPECT_EQ(reply.Count(Source::kRecomputed), 30);
    EXPECT_EQ(reply.Count(Source::kShared), 270);
    EXPECT_EQ(reply.sources[20], Source::kComputed);
    EXPECT_EQ(reply.sources[21], Source::kRecomputed);
  }
}

// Random weights attend far and wide, so a quotation stands alone once it outweighs what it omits.
TEST(Documents, OnlySelfContainedUnitsOfAQuotationAreReused) {
  TestEngine engine;
  const std::vector<Token> text = RandomTokens(900, 10);
  engine.Publish("text", text);
  EXPECT_EQ(engine.Send(kBob, Quoting(std::span(text).subspan(600, 100))).matched(), 0);
  const Reply reply = engine.Send(kBob, Quoting(std::span(text).subspan(200, 700)));
  EXPECT_NEAR(reply.matched(), 500, 64);
  EXPECT_EQ(reply.sources[100], Source::kComputed);
  EXPECT_GT(reply.repaired, 0);
}

// With one layer KV does not depend on its context, so only a wrong splice could change the reply.
TEST(Documents, APromptMayBeNothingButDocumentsInANewOrder) {
  TestEngine engine({.model = {R"({"num_hidden_layers": 1})", WeightFormat::kF32}});
  const std::array parts = {RandomTokens(200, 11), RandomTokens(200, 12), RandomTokens(200, 13)};
  for (const size_t i : {0, 1, 2}) engine.Publish(std::to_string(i), parts[i]);
  const std::vector<Token> prompt = Join(parts[1], parts[0], parts[2]);
  const Reply reply = engine.Send(kAlice, prompt);
  EXPECT_EQ(reply.matched(), 600);
  EXPECT_GT(reply.cached(), 400);
  EXPECT_EQ(reply.sources.back(), Source::kRecomputed);
  const Reply cold = engine.Cold(prompt);
  for (size_t i = 0; i < cold.steps.size(); ++i) {
    EXPECT_EQ(reply.steps[i].first, cold.steps[i].first);
    EXPECT_NEAR(reply.steps[i].second, cold.steps[i].second, 0.005);
  }
}

TEST(Documents, ARepeatedPromptGetsTheSameReply) {
  TestEngine engine;
  const std::vector<Token> text = RandomTokens(100, 24);
  engine.Publish("text", text);
  // Its last whole page ends before the document does.
  const Reply first = engine.Send(kAlice, Quoting(text));
  const Reply second = engine.Send(kAlice, Quoting(text));
  EXPECT_EQ(second.Count(Source::kPrefix), 112);
  EXPECT_EQ(second.steps, first.steps);
}

TEST(Documents, OnlyItsAudienceReusesOne) {
  TestEngine engine;
  const std::vector<Token> text = RandomTokens(100, 14);
  engine.Publish({"text", kBob, "1"}, text);
  EXPECT_EQ(engine.Send(kBob, Quoting(text)).matched(), 100);
  EXPECT_EQ(engine.Send(kMallory, Quoting(text)).matched(), 0);
}

TEST(Documents, AReplacedOrWithdrawnOneLeavesNoKvBehind) {
  TestEngine engine;
  const std::array texts = {RandomTokens(100, 15), RandomTokens(100, 16)};
  engine.Publish({"text", {}, "old"}, texts[0]);
  EXPECT_EQ(engine.Send(kAlice, Quoting(texts[0])).matched(), 100);

  engine.Publish({"text", {}, "new"}, texts[1]);
  EXPECT_EQ(engine.Send(kAlice, Quoting(texts[0])).steps, engine.Cold(Quoting(texts[0])).steps);
  EXPECT_EQ(engine.Send(kBob, Quoting(texts[1])).matched(), 100);

  EXPECT_TRUE(engine->Withdraw("text"));
  EXPECT_FALSE(engine->Withdraw("text"));
  EXPECT_EQ(engine.Send(kBob, Quoting(texts[1])).steps, engine.Cold(Quoting(texts[1])).steps);
  EXPECT_TRUE(engine->Documents().empty());
}

TEST(Documents, UnchangedTextIsNotEncodedAgain) {
  TestEngine engine;
  engine.Publish("text", RandomTokens(900, 17));
  ASSERT_TRUE(engine->Publish({"text", {}, "text"}, RandomTokens(900, 17)).ok());
  EXPECT_EQ(engine->Documents().at(0).state, DocumentState::kReady);
}

TEST(Documents, OneLongerThanTheContextIsReusedInPieces) {
  TestEngine engine;
  const std::vector<Token> text = RandomTokens(3000, 18);
  engine.Publish("text", text);
  EXPECT_EQ(engine.Send(kAlice, Quoting(std::span(text).subspan(1000, 900))).matched(), 900);
}

TEST(Documents, OneThatIsTooShortOrTooLongChangesNothing) {
  TestEngine engine;
  engine.Publish("text", RandomTokens(100, 19));
  EXPECT_FALSE(engine->Publish({"text", {}, "short"}, RandomTokens(31, 20)).ok());
  EXPECT_FALSE(engine->Publish({"text", {}, "long"}, RandomTokens(20'000, 21)).ok());
  EXPECT_EQ(engine.Send(kAlice, Quoting(RandomTokens(100, 19))).matched(), 100);
}

TEST(Documents, LongRopeReusesInBothRanges) {
  TestEngine engine({.model = {kPhi35}, .budget = {5000, 320, 600}});
  const std::vector<Token> text = RandomTokens(300, 22);
  engine.Publish("text", text);
  EXPECT_EQ(engine.Send(kAlice, Quoting(text)).matched(), 300);
  EXPECT_EQ(engine.Send(kAlice, Join(RandomTokens(4000, 23), Quoting(text))).matched(), 300);
}

}  // namespace
}  // namespace sordino
