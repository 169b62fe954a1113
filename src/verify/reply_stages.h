// The stages from a reply's tokens to its body. What each is given must outlive it.
#pragma once

#include "tokenizer/detokenizer.h"
#include "verify/stage.h"

namespace sordino::verify {

Stage Detokenizing(const Detokenizer& detokenizer);
Stage StopStrings();
// These two write a chat's reply and a text's, with logprobs and token ids.
Stage StreamFrames(const Detokenizer& detokenizer);
Stage JsonOut(const Detokenizer& detokenizer);

}  // namespace sordino::verify
