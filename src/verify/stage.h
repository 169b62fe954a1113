// A step of a request, made ready to be checked against promise H1.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "oblivious/secret.h"

namespace sordino::verify {

struct Stage {
  // Two or more, as unlike as they can be while all that the step's header says it reveals is
  // equal. Their lengths are equal too.
  std::vector<std::string> inputs;
  // Runs the shipped code on the calling thread, and gives its results as bytes, which depend on
  // the input alone.
  std::function<SecretText(SecretView input)> run;
  // Set where the step exists to declassify its result.
  bool has_public_output = false;
};

}  // namespace sordino::verify
