#include "detect/rules.h"

#include <algorithm>
#include <array>
#include <utility>

#include "detect/matcher.h"

namespace sordino::detect {
namespace {

SecretText LabelWindow(const Rules& rules, std::span<const Character> text) {
  Matcher matcher(rules.graph, text);
  ct::BitStream taken(text.size() + 1);
  std::array<ct::BitStream, 8> bits;  // Of the labels.
  bits.fill(taken);
  for (const auto [pattern, label] : rules.list) {
    const ct::BitStream found = matcher.Covered(pattern) - taken;
    taken = std::move(taken) | found;
    for (unsigned bit = 0; bit < bits.size(); ++bit) {
      if (label >> bit & 1) bits[bit] = std::move(bits[bit]) | found;
    }
  }
  SecretText labels(text.size());
  for (unsigned bit = 0; bit < bits.size(); ++bit) {
    const SecretText ones = bits[bit].ToBytes(text.size());
    for (size_t i = 0; i < text.size(); ++i) labels[i] |= ones[i] << bit;
  }
  return labels;
}

}  // namespace

SecretText Rules::Label(std::span<const Character> text) const {
  SecretText labels(text.size());
  for (size_t start = 0; start < text.size(); start += kWindowCharacters) {
    const size_t before = std::min(start, kMaxMatchCharacters);
    const size_t size = std::min(text.size() - start, kWindowCharacters);
    const size_t after = std::min(text.size() - start - size, kMaxMatchCharacters);
    const SecretText found =
        LabelWindow(*this, text.subspan(start - before, before + size + after));
    std::copy_n(&found[before], size, &labels[start]);
  }
  return labels;
}

}  // namespace sordino::detect
