// A test's view of secrets.
#pragma once

#include <string>
#include <vector>

#include "oblivious/mask.h"
#include "oblivious/secret.h"

namespace sordino {

template <typename T>
T Peek(Secret<T> value) {
  return Declassify(value, Reveal::kOutput);
}

inline bool Peek(ct::Mask mask) { return Declassify(mask, Reveal::kOutput); }

inline std::string PeekText(SecretView text) { return Declassify(text, Reveal::kOutput); }

template <typename Range>
auto PeekAll(const Range& secrets) {
  std::vector<decltype(Peek(*std::begin(secrets)))> values;
  values.reserve(std::size(secrets));
  for (const auto& secret : secrets) values.push_back(Peek(secret));
  return values;
}

}  // namespace sordino
