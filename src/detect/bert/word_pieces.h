// WordPiece, with no branch or address that depends on the text. From a word's start, each piece is
// the longest one that fits. A word that cannot be spelled so is one [UNK].
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "oblivious/secret.h"
#include "tokenizer/cells.h"
#include "tokenizer/key_tables.h"

namespace sordino::bert {

struct Pieces {
  std::vector<Token> ids;
  tokenizer::Words begins;  // [pieces]: the place of its first byte in the text.
  SecretText opens_word;    // [pieces]: one or zero.
  SecretText cues;          // [pieces]: see windows.h.
  SecretText spaces;        // [bytes of the text]: one for white space, or else zero.
};

// Thread-safe.
class WordPieces {
 public:
  // Of the lines of a vocab.txt.
  static Result<WordPieces> Compile(std::string_view vocabulary);

  size_t size() const { return size_; }
  uint32_t cls() const { return cls_; }
  uint32_t sep() const { return sep_; }

  // Without [CLS] and [SEP]. In `text`, which is valid UTF-8, their spellings are plain text.
  //
  // Reveals: the text's length, and the number of pieces.
  Pieces Encode(SecretView text) const;

 private:
  tokenizer::Words LongestPieces(const tokenizer::Words& cells) const;

  // The keys of both are reversed, since the matcher finds those that end at a position.
  tokenizer::KeyTables openings_;
  tokenizer::KeyTables continuations_;
  size_t size_ = 0;
  uint32_t unknown_ = 0;
  uint32_t cls_ = 0;
  uint32_t sep_ = 0;
};

// For each byte of the text, the label of its word's first piece. White space has the label of the
// words on both sides if they agree, or else zero.
//
// Reveals: the numbers of bytes and of pieces.
SecretText LabelWords(const Pieces& pieces, SecretView piece_labels);

}  // namespace sordino::bert
