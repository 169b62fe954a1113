// Tenants come and go, and what they leave goes with them.
#include "engine/test_engine.h"

namespace sordino {
namespace {

TEST(Rooms, ForgettingATenantRemovesOnlyItsOwn) {
  TestEngine engine;
  const std::vector<Token> prompt = RandomTokens(100, 1);
  engine.Publish({"own", kAlice, "1"}, RandomTokens(100, 2));
  engine.Publish({"all", {}, "2"}, RandomTokens(100, 3));
  for (const TenantId tenant : {kAlice, kBob}) engine.Send(tenant, prompt);
  const auto running = engine->Submit(Greedy(kAlice, prompt, 900));
  NextStep(*running);
  engine->Forget(kAlice);
  engine->WithdrawAllOf(kAlice);
  Collect(*running);
  EXPECT_EQ(engine.Send(kAlice, prompt).cached(), 0);
  EXPECT_EQ(engine.Send(kBob, prompt).cached(), 96);
  EXPECT_EQ(engine->Documents().size(), 1);
}

TEST(Rooms, TheyShareTheMemoryAsTheyOpenAndClose) {
  TestEngine engine({.budget = {1024, 64, 120}, .tenants = 2});
  const std::vector<Token> prompt = RandomTokens(900, 1);
  for (const TenantId tenant : {kAlice, kBob}) engine.Send(tenant, prompt);
  const TenantId late = engine->OpenRoom();
  EXPECT_EQ(engine->Load().room_tokens, 640);
  engine.Send(late, prompt);
  EXPECT_EQ(engine.Send(late, prompt).cached(), 640);
  engine->CloseRoom(kAlice);
  engine.Send(kAlice, prompt);
  EXPECT_EQ(engine.Send(kAlice, prompt).cached(), 0);
  EXPECT_EQ(engine->Load().room_tokens, 960);
}

TEST(Rooms, PagesGoAtTheirAgeThoughTheyHit) {
  TestEngine engine;
  Request request = Greedy(kAlice, RandomTokens(100, 1));
  request.max_age = std::chrono::seconds(1);
  const auto start = std::chrono::steady_clock::now();
  engine.Send(request);
  std::this_thread::sleep_until(start + std::chrono::milliseconds(300));
  EXPECT_EQ(engine.Send(request).cached(), 96);
  std::this_thread::sleep_until(start + std::chrono::milliseconds(1250));
  EXPECT_EQ(engine.Send(request).cached(), 0);
}

TEST(Floods, PassesThatAreGivenUpChangeNoReply) {
  TestEngine engine({.budget = {1024, 2000, 0}});
  const auto seeded = [](uint32_t seed) {
    Request request = Greedy(kMallory, RandomTokens(900, seed), 20);
    request.sampling = {.seed = seed, .frequency_penalty = 1};
    return request;
  };
  std::vector<std::unique_ptr<Generation>> flood;
  for (uint32_t i = 0; i < 24; ++i) flood.push_back(engine->Submit(seeded(i)));
  for (uint32_t i = 0; i < 3; ++i) engine.Send(kAlice, RandomTokens(30, i));
  for (uint32_t i = 0; i < 24; ++i)
    EXPECT_EQ(Collect(*flood[i]).steps, engine.Send(seeded(i)).steps);
}

}  // namespace
}  // namespace sordino
