// Finds sensitive text: bytes in, a label for each byte out.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/result.h"
#include "oblivious/secret.h"

namespace sordino {

// Thread-safe.
class Detector {
 public:
  virtual ~Detector() = default;

  // What it can find, by Presidio's names where there is one.
  virtual const std::vector<std::string>& types() const = 0;

  // For each byte of `text`, which is valid UTF-8: zero, or one more than an index into types().
  // An error holds none of the text.
  //
  // Reveals: the text's length, and whatever the detector's own header adds.
  virtual Result<SecretText> Label(SecretView text) const = 0;
};

}  // namespace sordino
