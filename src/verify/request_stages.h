// The stages from a request's body to its cache hits. What each is given must outlive it.
#pragma once

#include <cstddef>

#include "base/result.h"
#include "chat/template.h"
#include "tokenizer/encoder.h"
#include "verify/stage.h"

namespace sordino::verify {

Stage JsonStringsIn();
Stage JsonIdsIn();
// A built-in template, which uses the operations on text that a model's own may not.
Result<Stage> TemplateOperations();
Result<Stage> ChatTemplateOf(const ChatTemplate& chat_template);
Result<Stage> Tokenizing(const Encoder& encoder, size_t bytes);
// So many queries of so many rows that AVX2 sorts them first.
Stage LargeLookUp();
Stage Fingerprints();
Stage Retrieving();

}  // namespace sordino::verify
