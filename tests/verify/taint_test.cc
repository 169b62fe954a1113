// The taint check, on the stages of the trace check.
#include "support/taint.h"

#include <nlohmann/json.hpp>

#include "verify/planted/plant.h"

namespace sordino::verify {
namespace {

Subject TinySubject() {
  nlohmann::json file = nlohmann::json::parse(R"({
    "added_tokens": [{"id": 262, "content": "<s>", "special": true}],
    "normalizer": {"type": "Replace", "pattern": {"String": " "}, "content": "▁"},
    "decoder": {"type": "Sequence", "decoders": [
      {"type": "Replace", "pattern": {"String": "▁"}, "content": " "},
      {"type": "ByteFallback"}, {"type": "Fuse"}]},
    "model": {"type": "BPE", "byte_fallback": true, "merges": ["▁ ▁", "h e"],
      "vocab": {"▁": 256, "h": 257, "e": 258, "▁▁": 259, "he": 260, "▁the": 261}}})");
  for (int byte = 0; byte < 256; ++byte) {
    file["model"]["vocab"][fmt::format("<0x{:02X}>", byte)] = byte;
  }
  return {*Encoder::Load(file), *Detokenizer::Load(file),
          *ChatTemplate::Parse("{% for m in messages %}<s>{{ m.content | trim }}{% endfor %}")};
}

// Calls check(stage, leaks, output) for each.
template <typename CheckStage>
void RunEach(const std::vector<StageEntry>& entries, CheckStage check) {
  for (const StageEntry& entry : entries) {
    SCOPED_TRACE(entry.name);
    const Result<Stage> stage = entry.make();
    ASSERT_TRUE(stage.ok()) << stage.error().message;
    SecretText output;
    const unsigned leaks = CountLeaks([&] { output = stage->run(Classify(stage->inputs[0])); });
    check(*stage, leaks, output);
  }
}

TEST(StagesTaint, NoneLeaksAndTheirOutputsAreTainted) {
  const Subject subject = TinySubject();
  RunEach(AllStages(subject), [](const Stage& stage, unsigned leaks, const SecretText& output) {
    EXPECT_EQ(leaks, 0U);
    EXPECT_EQ(IsTainted(output), !stage.has_public_output);
  });
}

TEST(StagesTaint, APlantedLeakIsCaughtInEach) {
  const Subject subject = TinySubject();
  RunEach(PlantLeaks(AllStages(subject)),
          [](const Stage&, unsigned leaks, const SecretText&) { EXPECT_GT(leaks, 0U); });
}

}  // namespace
}  // namespace sordino::verify
