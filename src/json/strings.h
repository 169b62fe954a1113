// The reader's first pass: takes the strings out of a body.
#pragma once

#include <vector>

#include "base/result.h"
#include "oblivious/secret.h"

namespace sordino::json {

struct SplitBody {
  SecretText skeleton;              // The body with every string emptied.
  std::vector<SecretText> strings;  // Unescaped, in order, keys included.
};

// Reveals: where the strings lie in the skeleton, and their unescaped lengths; or which rule the
// body broke.
Result<SplitBody> SplitStrings(SecretView body);

}  // namespace sordino::json
