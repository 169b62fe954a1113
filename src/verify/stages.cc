#include "verify/stages.h"

#include "verify/model_stages.h"
#include "verify/reply_stages.h"
#include "verify/request_stages.h"
#include "verify/sharing_stages.h"

namespace sordino::verify {

std::vector<StageEntry> AllStages(const Subject& subject) {
  using enum WeightFormat;
  std::vector<StageEntry> stages = {
      {"JSON strings in", JsonStringsIn},
      {"JSON token ids in", JsonIdsIn},
      {"template operations", TemplateOperations},
      {"chat template", [&] { return ChatTemplateOf(*subject.chat_template); }},
      {"tokenizer, short text", [&] { return Tokenizing(*subject.encoder, 192); }},
      {"tokenizer, long text", [&] { return Tokenizing(*subject.encoder, 4000); }},
      {"large table look-up", LargeLookUp},
      {"cache fingerprints", Fingerprints},
      {"retriever filter", Retrieving},
      {"rule detectors", RuleDetectors},
      {"name model", NameModel},
      {"masks and units", MasksAndUnits},
      {"annotator", [] { return Annotating(kPlainModel); }},
      {"annotator, 16-bit KV", [] { return Annotating(kWindowedModel); }},
      {"hidden repair", [] { return HiddenRepair(kPlainModel); }},
      {"hidden repair, 16-bit KV", [] { return HiddenRepair(kWindowedModel); }},
      {"embedding", Embedding},
      {"forward pass, int8", [] { return ForwardPass(kInt8, kPlainModel); }},
      {"forward pass, int8, 16-bit KV", [] { return ForwardPass(kInt8, kWindowedModel); }},
      {"forward pass, bf16", [] { return ForwardPass(kBf16, kBiasedModel); }},
      {"forward pass, f32", [] { return ForwardPass(kF32, kBiasedModel); }},
      {"sampler", Sampler},
      {"detokenizer", [&] { return Detokenizing(*subject.detokenizer); }},
      {"stop strings", StopStrings},
      {"stream frames", [&] { return StreamFrames(*subject.detokenizer); }},
      {"JSON out", [&] { return JsonOut(*subject.detokenizer); }},
  };
  if (!subject.chat_template) {
    std::erase_if(stages, [](const StageEntry& stage) { return stage.name == "chat template"; });
  }
  return stages;
}

}  // namespace sordino::verify
