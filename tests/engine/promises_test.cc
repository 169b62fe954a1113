// The promises of docs/threat-model.md, each beside a leaky control.
#include "engine/test_engine.h"
#include "support/taint.h"
#include "support/tiny_families.h"

namespace sordino {
namespace {

// A form whose only unknown is one token, followed by published text.
std::vector<Token> Form(uint32_t pin) {
  return Join(RandomTokens(100, 1), Classify(std::vector{pin}), RandomTokens(100, 2),
              RandomTokens(200, 3), RandomTokens(20, 4));
}

// What `prober` sees of its guess, after Alice has sent the PIN 21.
Reply Probe(TenantId prober, uint32_t guess, CacheMode mode) {
  TestEngine engine;
  engine.Publish("terms", RandomTokens(200, 3));
  engine.Send(kAlice, Form(21), mode);
  return engine.Send(prober, Form(guess), mode);
}

TEST(T1, RightAndWrongGuessesHitAlike) {
  for (const CacheMode mode : {CacheMode::kAuto, CacheMode::kExact}) {
    EXPECT_EQ(Probe(kMallory, 21, mode).sources, Probe(kMallory, 50, mode).sources);
    // Control: in one cache for both, the hits give the PIN away.
    EXPECT_GT(Probe(kAlice, 21, mode).cached(), Probe(kAlice, 50, mode).cached());
  }
}

TEST(T1, ATenantsDocumentGivesOthersNoSignal) {
  const auto probe = [](std::optional<TenantId> audience, uint32_t guess) {
    TestEngine engine;
    engine.Publish({"form", audience, "1"}, Form(21));
    engine.Send(kAlice, Form(21));
    const Reply reply = engine.Send(kMallory, Form(guess));
    return std::pair(reply.sources, reply.steps == engine.Cold(Form(guess)).steps);
  };
  EXPECT_EQ(probe(kAlice, 21), probe(kAlice, 50));
  EXPECT_TRUE(probe(kAlice, 21).second);
  // Control: published to everyone, it can be read back.
  EXPECT_NE(probe({}, 21), probe({}, 50));
}

TEST(T1, AnotherTenantCannotEvictAPrefix) {
  const auto cached_after_flood = [](TenantId flooder) {
    TestEngine engine({.budget = {1024, 64, 150}});
    engine.Send(kAlice, RandomTokens(600, 5));
    for (uint32_t i = 0; i < 5; ++i) engine.Send(flooder, RandomTokens(1000, 10 + i));
    return engine.Send(kAlice, RandomTokens(600, 5)).cached();
  };
  EXPECT_EQ(cached_after_flood(kMallory), 592);
  // Control: in one room for both, evictions show.
  EXPECT_EQ(cached_after_flood(kAlice), 0);
}

TEST(T1, ASaltDividesATenant) {
  TestEngine engine;
  engine.Publish("terms", RandomTokens(200, 3));
  const auto own_hits = [&](std::string_view salt) {
    Request request = Greedy(kAlice, Form(21));
    request.cache_salt = Classify(salt);
    return engine.Send(request).Count(Source::kPrefix);
  };
  EXPECT_EQ(own_hits("a"), 0);
  EXPECT_EQ(own_hits("b"), 0);
  EXPECT_EQ(own_hits(""), 0);
  EXPECT_EQ(own_hits("a"), 416);
}

TEST(T2, SharedKvHoldsNothingOfEarlierRequests) {
  const std::vector<Token> text = RandomTokens(200, 3);
  const auto reply_after = [&](const std::vector<Token>& published, uint32_t secret) {
    TestEngine engine;
    engine.Publish("terms", published);
    engine.Send(kAlice, Form(secret));
    return engine.Send(kBob, Join(RandomTokens(30, 6), text, RandomTokens(5, 7))).steps;
  };
  EXPECT_EQ(reply_after(text, 21), reply_after(text, 50));
  // Control: KV that was computed behind the secret carries it.
  EXPECT_NE(reply_after(Form(21), 21), reply_after(Form(50), 50));
}

TEST(T5, PrefixHitsEqualACold) {
  for (const std::string_view family : kTinyFamilies) {
    SCOPED_TRACE(family);
    TestEngine engine({.model = {family}});
    const std::vector<Token> first = RandomTokens(400, 8);
    const std::vector<Token> second = Join(std::span(first).first(150), RandomTokens(20, 9));
    engine.Send(kAlice, first);
    const Reply reply = engine.Send(kAlice, second);
    EXPECT_EQ(reply.cached(), 144);
    EXPECT_EQ(reply.steps, engine.Cold(second).steps);
  }
}

TEST(T5, ExactRequestsNeverReadApproximateKv) {
  TestEngine engine;
  engine.Publish("terms", RandomTokens(200, 3));
  const Reply cold = engine.Cold(Form(21));
  // Control: spliced KV does change the reply, and so does its copy in the prefix cache.
  const Reply spliced = engine.Send(kAlice, Form(21));
  EXPECT_NE(spliced.steps, cold.steps);
  const Reply repeated = engine.Send(kAlice, Form(21));
  EXPECT_EQ(repeated.Count(Source::kPrefix), 416);
  EXPECT_EQ(repeated.steps, spliced.steps);

  const Reply exact = engine.Send(kAlice, Form(21), CacheMode::kExact);
  EXPECT_GE(exact.cached(), 192);
  EXPECT_EQ(exact.steps, cold.steps);
  EXPECT_EQ(engine.Send(kAlice, Form(21), CacheMode::kExact).steps, cold.steps);
}

TEST(T5, AFullRecomputeEqualsACold) {
  for (const std::string_view family : kTinyFamilies) {
    SCOPED_TRACE(family);
    TestEngine engine({.model = {family}, .recompute = 1.0});
    engine.Publish("terms", RandomTokens(200, 3));
    const Reply reply = engine.Send(kAlice, Form(21));
    EXPECT_EQ(reply.Count(Source::kRecomputed), 200);
    EXPECT_EQ(reply.steps, engine.Cold(Form(21)).steps);
  }
}

TEST(CacheMode, OffReadsAndWritesNothing) {
  TestEngine engine;
  engine.Publish("terms", RandomTokens(200, 3));
  engine.Cold(Form(21));
  EXPECT_EQ(engine.Send(kAlice, Form(21)).Count(Source::kPrefix), 0);
  EXPECT_EQ(engine.Cold(Form(21)).cached(), 0);
}

TEST(EngineTaint, NoBranchOrAddressDependsOnAPrompt) {
  const std::vector<Token> text = RandomTokens(70, 3);
  Request request = Greedy(kAlice, Join(RandomTokens(20, 1), text, RandomTokens(3, 2)));
  request.cache_salt = Classify("salt");
  request.ignore_eos = false;
  request.sampling = {.presence_penalty = 1, .frequency_penalty = 1, .repetition_penalty = 2};
  TestEngine engine;
  Step step;
  EXPECT_EQ(CountLeaks([&] {
              engine.Publish("terms", text);
              EXPECT_GT(engine.Send(request).Count(Source::kShared), 0);
              step = NextStep(*engine->Submit(request));
            }),
            0);
  EXPECT_TRUE(IsTainted(std::span(&step.chosen.token, 1)));
  // Control: an ordinary check for the end of the reply.
  EXPECT_GT(CountLeaks([&] {
              if (step.chosen.token.raw() == 1) std::this_thread::yield();
            }),
            0);
}

}  // namespace
}  // namespace sordino
