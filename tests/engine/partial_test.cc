// A prompt that arrives in chunks.
#include "engine/test_engine.h"
#include "support/tiny_families.h"

namespace sordino {
namespace {

Request StartOf(const std::vector<Token>& prompt, size_t tokens) {
  Request request = Greedy(kAlice, Join(std::span(prompt).first(tokens)));
  request.is_partial = true;
  return request;
}

Reply SendInChunks(TestEngine& engine, const std::vector<Token>& prompt, int pause_ms) {
  const auto generation = engine->Submit(StartOf(prompt, 100));
  for (const size_t tokens : {101, 350}) {
    EXPECT_FALSE(generation->Next(std::chrono::milliseconds(pause_ms)));
    engine->Extend(*generation, StartOf(prompt, tokens));
  }
  EXPECT_FALSE(generation->Next(std::chrono::milliseconds(pause_ms)));
  engine->Extend(*generation, Greedy(kAlice, prompt));
  return Collect(*generation);
}

TEST(PartialPrompts, EqualAWholeOneAndLoseNoHits) {
  for (const int pause_ms : {0, 30}) {
    TestEngine engine;
    const std::vector<Token> prompt = RandomTokens(500, 1);
    const Reply first = SendInChunks(engine, prompt, pause_ms);
    EXPECT_EQ(first.steps, engine.Cold(prompt).steps);
    EXPECT_EQ(first.cached(), 0);
    const Reply second = SendInChunks(engine, prompt, pause_ms);
    EXPECT_EQ(second.steps, first.steps);
    EXPECT_EQ(second.cached(), 496);
  }
}

TEST(PartialPrompts, MayOutgrowLongRopesFirstRange) {
  TestEngine engine({.model = {kPhi35}, .budget = {5000, 320, 600}});
  const std::vector<Token> prompt = RandomTokens(4200, 2);
  EXPECT_EQ(SendInChunks(engine, prompt, 30).steps, engine.Cold(prompt).steps);
}

TEST(PartialPrompts, OneThatWaitsHoldsNobodyUpAndCanBeCancelled) {
  TestEngine engine;
  auto waiting = engine->Submit(StartOf(RandomTokens(100, 3), 100));
  EXPECT_EQ(engine.Send(kAlice, RandomTokens(50, 4)).steps.size(), 4);
  waiting.reset();
  Await([&] { return engine->Load().running_requests == 0; });
}

}  // namespace
}  // namespace sordino
