// What a tokenizer.json says, as plain data. All of it is public.
#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "base/result.h"

namespace sordino::tokenizer {

constexpr unsigned kIdBits = 19;
constexpr uint32_t kIdLimit = uint32_t{1} << kIdBits;

struct AddedToken {
  std::string content;
  uint32_t id = 0;
  bool special = false;
  bool normalized = false;  // Sought after the normalizer has run, on `content` too.
  bool lstrip = false;      // Swallows the white space before it.
  bool rstrip = false;
  bool single_word = false;
};

struct BpeModel {
  struct Merge {
    uint32_t left, right, result;
  };

  // [id]: the bytes of text that the token stands for. Empty if no text can spell it.
  std::vector<std::string> spellings;
  std::vector<Merge> merges;  // By rank.
  // Merging starts from UTF-8 characters instead of bytes. Tokens of one byte then stand in for the
  // characters that have no token.
  bool starts_from_characters = false;
  // A piece that is a token becomes that token, whatever the merges would give.
  bool ignore_merges = false;
};

// Which stretches of text get a space in front.
enum class Prefix { kNone, kAll, kAllThatLackOne, kFirstIfItLacksOne };

// Vocabularies from SentencePiece write a space as U+2581. We fold that mark into a space instead,
// in the text and in the vocabulary, which comes to the same and never lengthens the text.
struct Spacing {
  bool folds_marks = false;
  Prefix prefix = Prefix::kNone;
};

// Where pieces start. No merge crosses from one piece into the next.
enum class Pattern { kNone, kSpaces, kGpt2, kDigitsThenGpt2, kLlama3, kQwen, kGptOss };

struct Pipeline {
  bool nfc = false;
  Spacing normalizer;
  Spacing pre_tokenizer;
  Pattern pattern = Pattern::kNone;
  bool byte_level = false;
  // What the post-processor puts around a lone text.
  std::vector<uint32_t> ids_before, ids_after;
};

struct EncoderDefinition {
  Pipeline pipeline;
  BpeModel model;
  std::vector<AddedToken> added_tokens;
};

struct DecoderDefinition {
  struct Entry {
    std::string bytes;
    bool special = false;
  };
  std::vector<Entry> entries;  // [id]
  bool strips_leading_space = false;
};

// Each refuses by name what it does not support.
Result<EncoderDefinition> ReadEncoderDefinition(const nlohmann::json& file);
Result<DecoderDefinition> ReadDecoderDefinition(const nlohmann::json& file);

}  // namespace sordino::tokenizer
