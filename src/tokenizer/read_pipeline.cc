// The steps of tokenizer.json around the model: normalizer, pre-tokenizer and post-processor.
#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "tokenizer/definition_json.h"
#include "tokenizer/spelling.h"

namespace sordino::tokenizer {
namespace {

constexpr size_t kMaxQuotedBytes = 300;

constexpr std::array<std::pair<Pattern, std::string_view>, 4> kPatterns = {{
    {Pattern::kGpt2,
     R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)"},
    {Pattern::kLlama3, R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3})"
                       R"(| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)"},
    {Pattern::kQwen, R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N})"
                     R"(| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)"},
    {Pattern::kGptOss,
     R"([^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+)"
     R"((?i:'s|'t|'re|'ve|'m|'ll|'d)?)"
     R"(|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*)"
     R"((?i:'s|'t|'re|'ve|'m|'ll|'d)?)"
     R"(|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+)"},
}};

bool MatchesSpace(const Json& step) { return Field(step.at("pattern"), "String") == " "; }

Status ReadNormalizer(const Json& part, Pipeline& pipeline) {
  Spacing& spacing = pipeline.normalizer;
  for (const Json* step : Steps(part, "normalizers")) {
    const std::string& type = TypeOf(*step);
    if (type == "NFC") {
      pipeline.nfc = true;
    } else if (type == "Prepend" && String(step->at("prepend")) == kSpaceMark &&
               spacing.prefix == Prefix::kNone) {
      spacing.prefix = Prefix::kAll;
    } else if (type == "Replace" && MatchesSpace(*step) &&
               String(step->at("content")) == kSpaceMark) {
      spacing.folds_marks = true;
    } else {
      return Unsupported("normalizer", type);
    }
  }
  if (spacing.prefix != Prefix::kNone && !spacing.folds_marks) {
    return Unsupported("normalizer Prepend without Replace");
  }
  return {};
}

Status ReadMetaspace(const Json& step, Pipeline& pipeline) {
  if (String(step.at("replacement")) != kSpaceMark) {
    return Unsupported("Metaspace replacement", String(step.at("replacement")));
  }
  if (pipeline.normalizer.folds_marks) return Unsupported("Metaspace after Replace");
  const Json& scheme = Field(step, "prepend_scheme");
  pipeline.pre_tokenizer.folds_marks = true;
  if (scheme == "never" || !Flag(step, "add_prefix_space", true)) {
    pipeline.pre_tokenizer.prefix = Prefix::kNone;
  } else if (scheme == "first") {
    pipeline.pre_tokenizer.prefix = Prefix::kFirstIfItLacksOne;
  } else if (scheme.is_null() || scheme == "always") {
    pipeline.pre_tokenizer.prefix = Prefix::kAllThatLackOne;
  } else {
    return Unsupported("prepend_scheme", String(scheme));
  }
  if (Flag(step, "split", true)) pipeline.pattern = Pattern::kSpaces;
  return {};
}

// The step that comes before ByteLevel.
Result<Pattern> ReadSplitter(const Json& step, bool then_gpt2) {
  const std::string& type = TypeOf(step);
  if (type == "Digits" && Flag(step, "individual_digits") && then_gpt2) {
    return Pattern::kDigitsThenGpt2;
  }
  if (type != "Split" || then_gpt2) return Unsupported("pre-tokenizer", type);
  if (step.at("behavior") != "Isolated" || Flag(step, "invert")) {
    return Unsupported("Split that is not Isolated");
  }
  const Json& regex = Field(step.at("pattern"), "Regex");
  if (regex.is_null()) return Unsupported("Split on a string");
  for (const auto& [pattern, text] : kPatterns) {
    if (String(regex) == text) return pattern;
  }
  return Unsupported("Split pattern", String(regex));
}

Status ReadByteLevel(const Json& step, std::span<const Json* const> before, Pipeline& pipeline) {
  if (pipeline.normalizer.folds_marks) return Unsupported("ByteLevel after Replace");
  pipeline.byte_level = true;
  const bool splits = Flag(step, "use_regex", true);
  if (splits) pipeline.pattern = Pattern::kGpt2;
  if (Flag(step, "add_prefix_space")) {
    if (!before.empty()) return Unsupported("add_prefix_space after a split");
    pipeline.pre_tokenizer.prefix = Prefix::kAllThatLackOne;
  }
  if (before.size() > 1) return Unsupported("second pre-tokenizer", TypeOf(*before[1]));
  if (!before.empty()) {
    SORDINO_ASSIGN(pipeline.pattern, ReadSplitter(*before[0], splits));
  }
  return {};
}

Status ReadPreTokenizer(const Json& part, Pipeline& pipeline) {
  const std::vector<const Json*> steps = Steps(part, "pretokenizers");
  if (steps.empty()) return {};
  const Json& last = *steps.back();
  const std::string& type = TypeOf(last);
  if (type == "ByteLevel") return ReadByteLevel(last, {steps.data(), steps.size() - 1}, pipeline);
  if (steps.size() > 1) return Unsupported("second pre-tokenizer", TypeOf(*steps[1]));
  if (type == "Metaspace") return ReadMetaspace(last, pipeline);
  // Gemma's, which finds no space left to split at.
  if (type == "Split" && MatchesSpace(last) && !Flag(last, "invert") &&
      pipeline.normalizer.folds_marks) {
    return {};
  }
  return Unsupported("pre-tokenizer", type);
}

Status ReadPostProcessor(const Json& part, Pipeline& pipeline) {
  size_t templates = 0;
  for (const Json* step : Steps(part, "processors")) {
    const std::string& type = TypeOf(*step);
    if (type == "ByteLevel") continue;  // It only trims offsets.
    if (type != "TemplateProcessing" || ++templates > 1) return Unsupported("post-processor", type);
    size_t texts = 0;
    for (const Json& item : Array(step->at("single"))) {
      if (item.contains("Sequence")) {
        ++texts;
        continue;
      }
      const Json& token = step->at("special_tokens").at(String(item.at("SpecialToken").at("id")));
      for (const Json& value : Array(token.at("ids"))) {
        SORDINO_ASSIGN(const uint32_t id, ReadId(value));
        (texts == 0 ? pipeline.ids_before : pipeline.ids_after).push_back(id);
      }
    }
    if (texts != 1) return Unsupported("post-processor that drops or repeats the text");
  }
  return {};
}

}  // namespace

const Json& Field(const Json& object, const char* name) {
  static const Json null;
  const auto found = object.find(name);
  return found == object.end() ? null : *found;
}

Result<uint32_t> ReadId(const Json& value) {
  if (!value.is_number_integer() || value.get<uint64_t>() >= kIdLimit) {
    return Fail("tokenizer.json has an id that is not a whole number below {}", kIdLimit);
  }
  return value.get<uint32_t>();
}

std::vector<const Json*> Steps(const Json& part, const char* list) {
  if (part.is_null()) return {};
  if (TypeOf(part) != "Sequence") return {&part};
  std::vector<const Json*> steps;
  for (const Json& step : Array(part.at(list))) steps.push_back(&step);
  return steps;
}

Error Unsupported(std::string_view feature, std::string_view name) {
  if (name.empty()) return Fail("the tokenizer's {} is not supported", feature);
  return Fail("the tokenizer's {} {:?} is not supported", feature, name.substr(0, kMaxQuotedBytes));
}

Result<Pipeline> ReadPipeline(const Json& file) {
  for (const char* name : {"truncation", "padding"}) {
    if (!Field(file, name).is_null()) return Unsupported(name);
  }
  Pipeline pipeline;
  const auto read = [&](const char* name, Status (*reader)(const Json&, Pipeline&)) {
    return ReadPart(file, name, [&](const Json& part) { return reader(part, pipeline); });
  };
  SORDINO_TRY(read("normalizer", ReadNormalizer));
  SORDINO_TRY(read("pre_tokenizer", ReadPreTokenizer));
  SORDINO_TRY(read("post_processor", ReadPostProcessor));
  return pipeline;
}

}  // namespace sordino::tokenizer
