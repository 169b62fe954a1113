// An ordinary tokenizer, for the demo to spy on. It serves no request.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "tokenizer/definition.h"

namespace sordino {

// Byte-pair encoding over a hash table, with a piece for each word.
class OrdinaryTokenizer {
 public:
  explicit OrdinaryTokenizer(const tokenizer::BpeModel& model);

  std::vector<uint32_t> Encode(std::string_view text) const;

  // What a host learns by running the same program: the token whose id lies at each address.
  std::unordered_map<uint64_t, std::string_view> Layout() const;

 private:
  static constexpr size_t kNever = SIZE_MAX;
  struct Entry {
    size_t rank = kNever;  // Of the first merge that makes it.
    uint32_t id = 0;
  };

  std::vector<std::string> Merge(std::string_view word) const;

  std::unordered_map<std::string, Entry> entries_;
};

}  // namespace sordino
