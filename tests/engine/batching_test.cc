#include "engine/test_engine.h"
#include "support/tiny_families.h"

namespace sordino {
namespace {

using Generations = std::vector<std::unique_ptr<Generation>>;

TEST(Batching, NoRequestGetsAnothersText) {
  constexpr uint32_t kTenants = 16;
  // Two requests fit at a time.
  TestEngine engine({.budget = {64, 8, 64}, .tenants = kTenants});
  const auto prompt_of = [](uint32_t tenant) {
    return Join(RandomTokens(20, 1), Classify(std::vector{tenant}), RandomTokens(15, 2));
  };
  std::vector<Reply> alone;
  for (uint32_t i = 0; i < kTenants; ++i) alone.push_back(engine.Cold(prompt_of(i)));
  EXPECT_NE(alone[0].steps, alone[1].steps);
  for (int round = 0; round < 50; ++round) {
    Generations all;
    for (uint32_t i = 0; i < kTenants; ++i) {
      all.push_back(engine->Submit(Greedy(TenantId{i}, prompt_of(i))));
    }
    for (uint32_t i = 0; i < kTenants; ++i) ASSERT_EQ(Collect(*all[i]).steps, alone[i].steps);
  }
}

TEST(Batching, RequestsThatOutgrowTheMemoryAllEnd) {
  TestEngine engine({.budget = {320, 20, 30}});
  Generations all;
  for (uint32_t i = 0; i < 9; ++i) {
    all.push_back(engine->Submit(Greedy(TenantId{i % 3}, RandomTokens(20 + i, i), 250)));
  }
  for (uint32_t i = 0; i < all.size(); ++i) {
    EXPECT_EQ(Collect(*all[i]).steps, engine.Cold(RandomTokens(20 + i, i), 250).steps);
  }
  EXPECT_GT(engine->Load().preemptions, 0);
}

TEST(Batching, ACancelledPrefillLeavesNothingHalfDone) {
  TestEngine engine;
  const auto prompt_of = [](uint32_t i) { return Join(RandomTokens(900, 3), RandomTokens(5, i)); };
  Generations all;
  for (uint32_t i = 0; i < 8; ++i) all.push_back(engine->Submit(Greedy(kAlice, prompt_of(i))));
  Await([&] { return engine->Load().waiting_requests < 8; });
  all[0].reset();
  size_t cached = 0;
  for (uint32_t i = 1; i < 8; ++i) {
    const Reply reply = Collect(*all[i]);
    EXPECT_EQ(reply.steps, engine.Cold(prompt_of(i)).steps);
    cached += reply.cached();
  }
  EXPECT_GT(cached, 5 * 800);
}

TEST(Batching, ACancelledRequestFreesWhatItHeld) {
  TestEngine engine({.budget = {8000, 500, 100}});
  auto generation = engine->Submit(Greedy(kAlice, RandomTokens(10, 4), 7000));
  NextStep(*generation);
  EXPECT_GT(engine->Load().kv_cache_usage, 0);
  generation.reset();
  engine.Cold(RandomTokens(10, 5));
  EXPECT_EQ(engine->Load().running_requests, 0);
  EXPECT_EQ(engine->Load().kv_cache_usage, 0);
}

TEST(Batching, ATenantDoesNotQueueBehindAnothersFlood) {
  TestEngine engine({.budget = {1024, 128, 100}});
  Generations flood;
  for (uint32_t i = 0; i < 300; ++i) {
    flood.push_back(engine->Submit(Greedy(kMallory, RandomTokens(500, i), 100)));
  }
  engine.Send(kAlice, RandomTokens(500, 1000));
  EXPECT_GT(engine->Load().waiting_requests, 150);
}

TEST(Batching, LongRopeStartsAfreshAtItsBorder) {
  TestEngine engine({.model = {kPhi35}, .budget = {4200, 300, 900}});
  const std::vector<Token> prompt = RandomTokens(4080, 6);
  const auto crossing = engine->Submit(Greedy(kAlice, prompt, 64));
  const auto beside = engine->Submit(Greedy(kBob, RandomTokens(20, 7), 200));
  const Reply reply = Collect(*crossing);
  EXPECT_EQ(Collect(*beside).steps, engine.Cold(RandomTokens(20, 7), 200).steps);

  // Each step is what a prompt of all the tokens before it gives.
  for (const size_t step : {16, 17, 63}) {
    std::vector<Token> before = prompt;
    for (size_t i = 0; i < step; ++i) before.emplace_back(reply.steps[i].first);
    EXPECT_EQ(engine.Cold(before, 1).steps[0], reply.steps[step]) << step;
    EXPECT_EQ(engine.Send(kAlice, before).steps[0], reply.steps[step]) << step;
  }
}

TEST(Generation, EndsAtEosOrAtItsLimit) {
  const std::vector<Token> prompt = RandomTokens(10, 8);
  const Reply unstopped = TestEngine().Cold(prompt, 6);
  EXPECT_EQ(unstopped.finish, Finish::kLength);
  EXPECT_EQ(unstopped.steps.size(), 6);

  const std::string config = fmt::format(R"({{"eos_token_id": {}}})", unstopped.steps[2].first);
  Request request = Greedy(kAlice, prompt, 6);
  request.ignore_eos = false;
  const Reply stopped = TestEngine({.model = {config}}).Send(request);
  EXPECT_EQ(stopped.finish, Finish::kEos);
  EXPECT_EQ(stopped.steps.size(), 3);
}

TEST(Generation, ASeedMakesItRepeatable) {
  TestEngine engine;
  const auto sample = [&](std::optional<uint64_t> seed) {
    Request request = Greedy(kAlice, RandomTokens(10, 9), 20);
    request.sampling = {.seed = seed};
    return engine.Send(request).steps;
  };
  EXPECT_EQ(sample(1), sample(1));
  EXPECT_NE(sample(1), sample(2));
  EXPECT_NE(sample({}), sample({}));
}

TEST(Generation, StopEndsRequestsPresentAndFuture) {
  TestEngine engine({.budget = {8000, 500, 100}});
  const auto running = engine->Submit(Greedy(kAlice, RandomTokens(10, 10), 7000));
  engine->Stop();
  EXPECT_EQ(Collect(*running).finish, Finish::kShutdown);
  EXPECT_EQ(engine.Cold(RandomTokens(10, 10)).finish, Finish::kShutdown);
}

}  // namespace
}  // namespace sordino
