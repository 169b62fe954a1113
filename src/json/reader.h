// Reads JSON whose strings and token ids are secret.
#pragma once

#include <cstddef>

#include "base/result.h"
#include "json/value.h"
#include "oblivious/secret.h"

namespace sordino::json {

// How deeply arrays and objects may nest.
constexpr size_t kMaxDepth = 64;

// Every string of the result is valid UTF-8. An array of one or more numbers, all written as plain
// digits, becomes Tokens, and an id over 32 bits saturates. A leading byte order mark is skipped.
// No error quotes the body.
//
// Reveals: the body's length, structure, keys and other numbers; each string's unescaped length;
// the extent and count of each Tokens; and which rule a malformed body broke.
Result<Value> Parse(SecretView body);

enum class Excess { kNone, kDepth, kString };

// Whether a body is sure to nest too deep, or to have a longer string than this. It takes a small
// part of Parse's time, and no memory.
//
// Reveals: the body's length, and the answer.
Excess FindExcess(SecretView body, size_t max_string_bytes);

}  // namespace sordino::json
