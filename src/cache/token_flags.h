#pragma once

#include "oblivious/secret.h"
#include "tokenizer/encoder.h"

namespace sordino {

// For each token, the union of the flags of its bytes. Tokens that begin at one byte get the same.
//
// Reveals: the number of bytes and of tokens.
SecretText FlagsOfTokens(SecretView byte_flags, const Encoding& encoding);

}  // namespace sordino
