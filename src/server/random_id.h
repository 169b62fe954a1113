#pragma once

#include <sodium.h>

#include <string>
#include <string_view>

#include "base/result.h"

namespace sordino {

inline std::string RandomId(size_t letters) {
  constexpr std::string_view kLetters = "0123456789abcdefghijklmnopqrstuv";
  Check(sodium_init() >= 0);
  std::string id(letters, ' ');
  randombytes_buf(id.data(), id.size());
  for (char& letter : id) letter = kLetters[static_cast<uint8_t>(letter) % 32];
  return id;
}

}  // namespace sordino
