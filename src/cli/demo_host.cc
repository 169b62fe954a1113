#include "cli/demo_host.h"

#include <bit>
#include <nlohmann/json.hpp>

#include "base/files.h"
#include "cli/demo_tokenizer.h"
#include "verify/inputs.h"
#include "verify/traced_runs.h"

namespace sordino {
namespace {

using verify::Event;
using verify::Inputs;
using Layout = std::unordered_map<uint64_t, std::string_view>;

// What a host makes of one trace.
struct Sighting {
  size_t instructions = 0;
  uint64_t digest = 0;  // Of all its addresses.
  std::string words;

  void Add(const Event& event, const Layout& layout) {
    instructions += event.kind == Event::kRun;
    for (const uint64_t number : {uint64_t{event.instruction}, event.value}) {
      digest = (std::rotl(digest, 29) ^ number) * 0x9E3779B97F4A7C15;
    }
    const auto found = event.kind == Event::kAddress ? layout.find(event.value) : layout.end();
    if (found != layout.end()) words += fmt::format("[{}]", found->second);
  }
};

Result<std::vector<Sighting>> Watch(const verify::Stage& stage, const Layout& layout) {
  verify::TracedRuns runs;
  SORDINO_TRY(runs.Start(stage));
  std::vector<Sighting> sightings(stage.inputs.size());
  for (size_t run = 0; run < sightings.size(); ++run) {
    for (bool is_over = false; !is_over;) {
      SORDINO_ASSIGN(const auto events, runs.Next(run));
      is_over = events.back().is_last();
      for (const Event& event : events.first(events.size() - is_over)) {
        sightings[run].Add(event, layout);
      }
    }
  }
  return sightings;
}

// The host may learn how many bytes and tokens a text has, so both secrets have the same.
Result<Inputs> TwoSecrets(const Encoder& encoder) {
  constexpr std::string_view kFirst = "I lost my card today. Its PIN is 4821.";
  for (const char* second :
       {"We sold the boat and got euros 735000.", "I sold my boat today. Its tag is 7350.",
        "I sold my boat today. Its PIN is 7350.", "I lost my card today. Its PIN is 7350."}) {
    if (encoder.Encode(Classify(kFirst)).size() == encoder.Encode(Classify(second)).size()) {
      return Inputs{std::string(kFirst), second};
    }
  }
  return Fail("found no two secrets with equal numbers of tokens");
}

Result<OrdinaryTokenizer> LoadOrdinary(const RuntimeOptions& options) {
  SORDINO_ASSIGN(const ModelSource source,
                 ModelSource::Open(options.model, {options.hub.revision, /*offline=*/true}));
  SORDINO_ASSIGN(const nlohmann::json file, ReadJsonFile(source.folder() / "tokenizer.json"));
  SORDINO_ASSIGN(const auto definition, tokenizer::ReadEncoderDefinition(file));
  return OrdinaryTokenizer(definition.model);
}

// Whether Sordino's traces are the same.
Result<bool> CompareTokenizers(const RuntimeOptions& options, const Encoder& encoder) {
  SORDINO_ASSIGN(const Inputs secrets, TwoSecrets(encoder));
  SORDINO_ASSIGN(const OrdinaryTokenizer ordinary, LoadOrdinary(options));
  const auto run_ordinary = [&](SecretView text) {
    // The secrets are made up.
    return verify::Output(ordinary.Encode(Declassify(text, Reveal::kOutput)));
  };
  const auto run_ours = [&](SecretView text) { return verify::Output(encoder.Encode(text)); };
  SORDINO_ASSIGN(const auto theirs, Watch({secrets, run_ordinary}, ordinary.Layout()));
  SORDINO_ASSIGN(const auto ours, Watch({secrets, run_ours}, {}));

  fmt::println("  Two tokenizers are traced: every instruction and data address, and no data.");
  for (size_t i = 0; i < secrets.size(); ++i) {
    fmt::println("  Secret: {}", secrets[i]);
    fmt::println("    Ordinary: trace {:016x}, {} instructions, whose table reads spell",
                 theirs[i].digest, theirs[i].instructions);
    fmt::println("              {}", theirs[i].words);
    fmt::println("    Sordino:  trace {:016x}, {} instructions", ours[i].digest,
                 ours[i].instructions);
  }
  return ours[0].digest == ours[1].digest;
}

}  // namespace

Status ShowHostView(const RuntimeOptions& options, const Encoder& encoder) {
  const Result<bool> are_same = CompareTokenizers(options, encoder);
  if (!are_same.ok()) {
    fmt::println("  Skipped: {}.", are_same.error().message);
    return {};
  }
  if (!*are_same) return Fail("the tokenizer's traces differ");
  fmt::println("  Sordino's two traces are identical. `sordino verify` checks every other stage.");
  return {};
}

}  // namespace sordino
