// `sordino tokenize` and `sordino detokenize`, from stdin to stdout.
#pragma once

#include <string>

#include "base/result.h"
#include "hub/hub.h"
#include "tokenizer/options.h"

namespace sordino {

struct TokenizeOptions {
  std::string tokenizer;  // A model's name or folder, or a tokenizer.json.
  bool jsonl = false;
  TokenizerBackend backend = TokenizerBackend::kScan;
  HubOptions hub;
};

// Prints the text's ids as a JSON array. With `jsonl`, one array for each {"text": ...} line.
Status RunTokenize(const TokenizeOptions& options);

// Prints the text of a JSON array of ids, special tokens included. With `jsonl`, one
// {"text": ...} line for each line's array.
Status RunDetokenize(const TokenizeOptions& options);

}  // namespace sordino
