// `sordino tokenize` and `sordino detokenize`, from stdin to stdout.
#pragma once

#include <string>

#include "base/result.h"
#include "hub/hub.h"

namespace sordino {

// `tokenizer` is a model's name or folder, or a tokenizer.json.
//
// Prints the text's ids as a JSON array. With `jsonl`, one array for each {"text": ...} line.
Status RunTokenize(const std::string& tokenizer, bool jsonl, const HubOptions& options);

// Prints the text of a JSON array of ids, special tokens included. With `jsonl`, one
// {"text": ...} line for each line's array.
Status RunDetokenize(const std::string& tokenizer, bool jsonl, const HubOptions& options);

}  // namespace sordino
