#include "detect/checksums.h"

#include <fmt/format.h>

#include <string>

#include "tokenizer/cells.h"

namespace sordino::detect {
namespace {

using tokenizer::Tabulate;
using tokenizer::Word;

constexpr size_t kMaxSymbols = 34;

// Remainders without a division: exact for values below 10,000 and moduli from 10 to 100.
class Modulus {
 public:
  consteval Modulus(uint32_t modulus) : modulus_(modulus), inverse_((1U << kBits) / modulus + 1) {}

  Word Reduce(Word value) const { return value - (value * inverse_ >> kBits) * modulus_; }

 private:
  static constexpr unsigned kBits = 22;

  uint32_t modulus_;
  uint32_t inverse_;
};

struct Checksum {
  enum Method { kWeighted, kLuhn, kIban };

  std::string name;
  Method method;
  size_t symbols;
  Modulus modulus;
  uint32_t remainder = 0;
  std::vector<uint32_t> weights = {};
};

const std::vector<Checksum>& AllChecksums() {
  static const std::vector<Checksum> checksums = [] {
    std::vector<Checksum> all = {
        {"aba", Checksum::kWeighted, 9, 10, 0, {3, 7, 1, 3, 7, 1, 3, 7, 1}},
        {"abn", Checksum::kWeighted, 11, 89, 10, {10, 1, 3, 5, 7, 9, 11, 13, 15, 17, 19}},
        {"acn", Checksum::kWeighted, 9, 10, 0, {8, 7, 6, 5, 4, 3, 2, 1, 1}},
        {"dea", Checksum::kWeighted, 7, 10, 0, {1, 2, 1, 2, 1, 2, 9}},
        {"medicare", Checksum::kWeighted, 9, 10, 0, {1, 3, 7, 9, 1, 3, 7, 9, 9}},
        {"nhs", Checksum::kWeighted, 10, 11, 0, {10, 9, 8, 7, 6, 5, 4, 3, 2, 1}},
        {"pesel", Checksum::kWeighted, 11, 10, 0, {1, 3, 7, 9, 1, 3, 7, 9, 1, 3, 1}},
        {"tfn", Checksum::kWeighted, 9, 11, 0, {1, 4, 3, 7, 5, 8, 6, 9, 10}}};
    for (size_t symbols = 5; symbols <= kMaxSymbols; ++symbols) {
      all.push_back({fmt::format("luhn{}", symbols), Checksum::kLuhn, symbols, 10});
      all.push_back({fmt::format("iban{}", symbols), Checksum::kIban, symbols, 97, 1});
    }
    return all;
  }();
  return checksums;
}

// One more than the value of a digit or letter, or else zero.
Word SymbolOf(Character character) {
  const Word code_point = character & ((1U << kCodePointBits) - 1);
  const Word lower = code_point | 0x20;
  return (ct::InRange(code_point, '0', '9').Bits<uint32_t>() & (code_point - '0' + 1)) |
         (ct::InRange(lower, 'a', 'z').Bits<uint32_t>() & (lower - 'a' + 11));
}

}  // namespace

std::optional<uint32_t> FindChecksum(std::string_view name) {
  for (uint32_t i = 0; i < AllChecksums().size(); ++i) {
    if (AllChecksums()[i].name == name) return i;
  }
  return std::nullopt;
}

Checksums::Checksums(std::span<const Character> text)
    : size_(text.size()),
      symbols_(Tabulate(size_, [&](size_t i) { return SecretByte(SymbolOf(text[i])); })),
      values_(symbols_.Gather(Tabulate(size_, [&](size_t i) { return SymbolOf(text[i]) - 1; }))) {
  values_.resize(size_ + kMaxSymbols);
  for (const Word value : values_) {
    doubled_.push_back(value + value - (ct::Less(Word(4), value).Bits<uint32_t>() & 9));
    scales_.push_back(ct::Select(ct::Less(value, 10), Word(10), 100));
  }
}

SecretText Checksums::Passing(uint32_t checksum) const {
  const Checksum& check = AllChecksums()[checksum];
  const Modulus modulus = check.modulus;
  const size_t size = size_;
  Words sums(size);
  for (size_t step = 0; step < check.symbols; ++step) {
    if (check.method == Checksum::kIban) {
      // The country and the check digits come last.
      const size_t at = step + 4 < check.symbols ? step + 4 : step + 4 - check.symbols;
      for (size_t i = 0; i < size; ++i) {
        sums[i] = modulus.Reduce(sums[i] * scales_[at + i] + values_[at + i]);
      }
    } else {
      const bool is_luhn = check.method == Checksum::kLuhn;
      const Words& terms = is_luhn && (check.symbols - step) % 2 == 0 ? doubled_ : values_;
      const uint32_t weight = is_luhn ? 1 : check.weights[step];
      for (size_t i = 0; i < size; ++i) sums[i] += terms[step + i] * weight;
    }
  }
  return symbols_.Scatter(Tabulate(size, [&, remainder = check.remainder](size_t i) {
    return SecretByte(((modulus.Reduce(sums[i]) ^ remainder) - 1) >> 31);
  }));
}

}  // namespace sordino::detect
