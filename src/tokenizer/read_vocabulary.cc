// The tokens of tokenizer.json: the model, the added tokens and the decoder.
#include <algorithm>
#include <bitset>
#include <span>

#include "tokenizer/definition_json.h"
#include "tokenizer/flat_map.h"
#include "tokenizer/nfc.h"
#include "tokenizer/spelling.h"

namespace sordino::tokenizer {
namespace {

// Its views point into the file.
struct Vocabulary {
  std::vector<std::string_view> tokens;  // [id]
  std::vector<AddedToken> added;
};

Result<std::vector<std::string_view>> ReadTokens(const Json& model) {
  const Json& type = Field(model, "type");
  if (!type.is_null() && type != "BPE") return Unsupported("model", String(type));
  std::vector<std::string_view> tokens;
  for (const auto& [token, value] : model.at("vocab").get_ref<const Json::object_t&>()) {
    SORDINO_ASSIGN(const uint32_t id, ReadId(value));
    if (id >= tokens.size()) tokens.resize(id + 1);
    if (!tokens[id].empty()) return Fail("tokenizer.json gives two tokens the same id");
    tokens[id] = token;
  }
  if (tokens.empty()) return Fail("tokenizer.json has an empty vocabulary");
  return tokens;
}

Result<std::vector<AddedToken>> ReadAddedTokens(const Json& part, const Json& vocabulary) {
  std::vector<AddedToken> tokens;
  if (part.is_null()) return tokens;
  for (const Json& entry : Array(part)) {
    const std::string& content = String(entry.at("content"));
    if (content.empty()) continue;
    const auto known = vocabulary.find(content);
    SORDINO_ASSIGN(const uint32_t id, ReadId(known == vocabulary.end() ? entry.at("id") : *known));
    tokens.push_back({.content = content,
                      .id = id,
                      .special = Flag(entry, "special"),
                      .normalized = Flag(entry, "normalized"),
                      .lstrip = Flag(entry, "lstrip"),
                      .rstrip = Flag(entry, "rstrip"),
                      .single_word = Flag(entry, "single_word")});
  }
  return tokens;
}

Result<Vocabulary> ReadVocabulary(const Json& file) {
  Vocabulary vocabulary;
  SORDINO_ASSIGN(vocabulary.tokens, ReadPart(file, "model", ReadTokens));
  SORDINO_ASSIGN(vocabulary.added, ReadPart(file, "added_tokens", [&](const Json& part) {
                   return ReadAddedTokens(part, file.at("model").at("vocab"));
                 }));
  return vocabulary;
}

void NormalizeContents(const Pipeline& pipeline, std::vector<AddedToken>& tokens) {
  for (AddedToken& token : tokens) {
    if (!token.normalized) continue;
    if (pipeline.nfc) token.content = PublicNfc(token.content);
    if (pipeline.normalizer.folds_marks) token.content = MarksToSpaces(token.content);
    if (pipeline.normalizer.prefix != Prefix::kNone) token.content.insert(0, " ");
  }
}

Status CheckModelOptions(const Json& model, bool byte_level) {
  if (const Json& dropout = Field(model, "dropout"); !dropout.is_null() && dropout != 0) {
    return Unsupported("dropout");
  }
  for (const char* name : {"continuing_subword_prefix", "end_of_word_suffix"}) {
    const Json& affix = Field(model, name);
    if (!affix.is_null() && !String(affix).empty()) return Unsupported(name);
  }
  if (byte_level) return {};
  if (!Flag(model, "byte_fallback")) return Unsupported("BPE without ByteLevel or byte_fallback");
  if (Flag(model, "ignore_merges")) return Unsupported("ignore_merges with byte_fallback");
  return {};
}

std::string Spell(std::string_view token, const Pipeline& pipeline) {
  if (pipeline.byte_level) return FromByteLevel(token).value_or("");
  if (FromByteToken(token)) return "";
  if (!pipeline.normalizer.folds_marks && !pipeline.pre_tokenizer.folds_marks) {
    return std::string(token);
  }
  return token.find(' ') == std::string_view::npos ? MarksToSpaces(token) : "";
}

// Gives each byte that has no token its fallback token, and says whether all have one then.
Result<bool> CoverBytes(std::span<const std::string_view> tokens, const Pipeline& pipeline,
                        BpeModel& model) {
  std::bitset<256> covered;
  for (const std::string& bytes : model.spellings) {
    if (bytes.size() == 1) covered.set(static_cast<uint8_t>(bytes[0]));
  }
  if (!covered[' '] && (pipeline.normalizer.folds_marks || pipeline.pre_tokenizer.folds_marks)) {
    return Unsupported("vocabulary without U+2581");
  }
  for (size_t id = 0; id < tokens.size() && model.starts_from_characters; ++id) {
    const std::optional<uint8_t> byte = FromByteToken(tokens[id]);
    if (!byte || covered[*byte] || tokens[id] != fmt::format("<0x{:02X}>", *byte)) continue;
    model.spellings[id] = {static_cast<char>(*byte)};
    covered.set(*byte);
  }
  for (unsigned byte = 0; byte < covered.size(); ++byte) {
    if (OccursInUtf8(byte) && !covered[byte]) return false;
  }
  return true;
}

// Either ["a", "b"] or "a b".
Result<std::pair<std::string_view, std::string_view>> ReadPair(const Json& merge) {
  using Pair = std::pair<std::string_view, std::string_view>;
  if (merge.is_array() && merge.size() == 2) return Pair(String(merge[0]), String(merge[1]));
  const std::string_view text = String(merge);
  if (std::ranges::count(text, ' ') != 1) return Fail("tokenizer.json has a merge that is no pair");
  return Pair(text.substr(0, text.find(' ')), text.substr(text.find(' ') + 1));
}

Status ReadMerges(const Json& merges, std::span<const std::string_view> tokens, BpeModel& model) {
  FlatMap<std::string_view> ids(tokens.size());
  for (uint32_t id = 0; id < tokens.size(); ++id) {
    if (!tokens[id].empty()) ids.Set(tokens[id], id);
  }
  model.merges.reserve(merges.size());
  std::string joined;
  for (const Json& entry : Array(merges)) {
    SORDINO_ASSIGN(const auto pair, ReadPair(entry));
    joined.assign(pair.first).append(pair.second);
    const BpeModel::Merge merge{ids.Find(pair.first), ids.Find(pair.second), ids.Find(joined)};
    for (const uint32_t id : {merge.left, merge.right, merge.result}) {
      if (id == kAbsent) return Fail("tokenizer.json merges a token that its vocabulary lacks");
    }
    if (model.starts_from_characters &&
        (FromByteToken(pair.first) || FromByteToken(pair.second) || FromByteToken(joined))) {
      return Unsupported("merge of byte_fallback tokens");
    }
    model.merges.push_back(merge);
  }
  return {};
}

Result<BpeModel> ReadModel(const Json& part, const Vocabulary& vocabulary,
                           const Pipeline& pipeline) {
  SORDINO_TRY(CheckModelOptions(part, pipeline.byte_level));
  BpeModel model;
  model.starts_from_characters = !pipeline.byte_level;
  model.ignore_merges = Flag(part, "ignore_merges");
  model.spellings.reserve(vocabulary.tokens.size());
  for (const std::string_view token : vocabulary.tokens) {
    model.spellings.push_back(Spell(token, pipeline));
  }
  SORDINO_ASSIGN(const bool has_all_bytes, CoverBytes(vocabulary.tokens, pipeline, model));
  // Without these options, a byte that has no token is dropped.
  for (const char* name : {"byte_fallback", "unk_token", "ignore_merges"}) {
    const Json& option = Field(part, name);
    if (!has_all_bytes && !option.is_null() && option != false) {
      return Unsupported(fmt::format("{} with bytes that have no token", name));
    }
  }
  SORDINO_TRY(ReadMerges(part.at("merges"), vocabulary.tokens, model));
  return model;
}

struct DecoderSteps {
  bool byte_level = false;
  bool unfolds_marks = false;
  bool byte_fallback = false;
  bool fuses = false;
  bool strips = false;
};

Result<DecoderSteps> ReadDecoder(const Json& part) {
  const std::vector<const Json*> list = Steps(part, "decoders");
  if (list.empty()) return Unsupported("lack of a decoder");
  DecoderSteps steps;
  for (const Json* step : list) {
    const std::string& type = TypeOf(*step);
    if (type == "ByteLevel" && list.size() == 1) {
      steps.byte_level = true;
    } else if (type == "Replace" && step == list.front() && step->at("content") == " " &&
               Field(step->at("pattern"), "String") == std::string(kSpaceMark)) {
      steps.unfolds_marks = true;
    } else if (type == "ByteFallback" && !steps.fuses) {
      steps.byte_fallback = true;
    } else if (type == "Fuse") {
      steps.fuses = true;
    } else if (type == "Strip" && steps.fuses && !steps.strips && step->at("content") == " " &&
               step->at("start") == 1 && step->at("stop") == 0) {
      steps.strips = true;
    } else {
      return Unsupported("decoder", type);
    }
  }
  return steps;
}

std::string DecodeToken(std::string_view token, const DecoderSteps& steps) {
  if (steps.byte_level) return FromByteLevel(token).value_or(std::string(token));
  if (const auto byte = FromByteToken(token); byte && steps.byte_fallback) {
    return {static_cast<char>(*byte)};
  }
  return steps.unfolds_marks ? MarksToSpaces(token) : std::string(token);
}

}  // namespace

Result<EncoderDefinition> ReadEncoderDefinition(const Json& file) {
  SORDINO_ASSIGN(Vocabulary vocabulary, ReadVocabulary(file));
  EncoderDefinition definition;
  SORDINO_ASSIGN(definition.pipeline, ReadPipeline(file));
  SORDINO_ASSIGN(definition.model, ReadPart(file, "model", [&](const Json& part) {
                   return ReadModel(part, vocabulary, definition.pipeline);
                 }));
  NormalizeContents(definition.pipeline, vocabulary.added);
  definition.added_tokens = std::move(vocabulary.added);
  return definition;
}

Result<DecoderDefinition> ReadDecoderDefinition(const Json& file) {
  SORDINO_ASSIGN(Vocabulary vocabulary, ReadVocabulary(file));
  // Hugging Face decodes an added token as it stands in normalized text.
  if (const auto pipeline = ReadPipeline(file); pipeline.ok()) {
    NormalizeContents(*pipeline, vocabulary.added);
  }
  SORDINO_ASSIGN(const DecoderSteps steps, ReadPart(file, "decoder", ReadDecoder));
  DecoderDefinition definition;
  definition.strips_leading_space = steps.strips;
  definition.entries.reserve(vocabulary.tokens.size() + vocabulary.added.size());
  for (const std::string_view token : vocabulary.tokens) {
    definition.entries.push_back({DecodeToken(token, steps), false});
  }
  for (const AddedToken& token : vocabulary.added) {
    if (token.id >= definition.entries.size()) definition.entries.resize(token.id + 1);
    definition.entries[token.id] = {DecodeToken(token.content, steps), token.special};
  }
  return definition;
}

}  // namespace sordino::tokenizer
