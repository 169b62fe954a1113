// The reader's second pass: takes the token ids out of a skeleton, and makes the rest public.
#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "json/strings.h"
#include "json/value.h"

namespace sordino::json {

struct Skeleton {
  std::string text;            // With "" in the place of each secret.
  std::vector<Value> secrets;  // SecretText and Tokens, in order.
};

// Reveals: the text, and the extent and count of each Tokens. It first checks by masks that the
// skeleton looks like JSON, so that prose, a stray quote or a body cut short shows nothing.
Result<Skeleton> RevealSkeleton(SplitBody body);

}  // namespace sordino::json
