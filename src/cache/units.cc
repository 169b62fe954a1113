#include "cache/units.h"

namespace sordino {
namespace {

using Count = Secret<uint32_t>;

// Text without sentences is cut where its content says, and failing that at a fixed length.
constexpr uint32_t kHashedUnitTokens = 96;
constexpr uint32_t kMaxUnitTokens = 256;

ct::Mask AtLeast(Count count, uint32_t least) { return ~ct::Less(count, least); }

// For each token, how many follow it before cutting starts afresh.
std::vector<Count> TokensLeft(std::span<const TokenEnding> endings) {
  std::vector<Count> left(endings.size());
  Count in_line, in_paragraph;
  ct::Mask is_last_paragraph(true);
  for (size_t i = endings.size() - 1; i-- > 0;) {
    in_line += 1;
    in_paragraph += 1;
    const ct::Mask is_fresh =
        (endings[i].line & AtLeast(in_line, kMinUnitTokens)) |
        (endings[i].paragraph & (is_last_paragraph | AtLeast(in_paragraph, kMinUnitTokens)));
    in_line = ct::Select(endings[i].line, Count(0), in_line);
    left[i] = ct::Select(is_fresh, Count(0), left[i + 1] + 1);
    in_paragraph = ct::Select(endings[i].paragraph, Count(0), in_paragraph);
    is_last_paragraph &= ~endings[i].paragraph;
  }
  return left;
}

}  // namespace

std::vector<size_t> CutUnits(std::span<const Token> tokens, std::span<const TokenEnding> endings) {
  if (tokens.size() < kMinUnitTokens) return {};
  const std::vector<Count> left = TokensLeft(endings);
  std::vector<size_t> borders = {0};
  Token previous;
  for (size_t i = 0; i < tokens.size(); previous = tokens[i++]) {
    const size_t length = i + 1 - borders.back();
    const ct::Mask is_chosen = ct::Equal((tokens[i] * 0x9E3779B1 + previous * 0x85EBCA6B) >> 28, 0);
    const ct::Mask may_end =
        (ct::Mask(length >= kMinUnitTokens) & (endings[i].sentence | endings[i].paragraph)) |
        (ct::Mask(length >= kHashedUnitTokens) & is_chosen) | ct::Mask(length >= kMaxUnitTokens);
    const ct::Mask ends = ct::Equal(left[i], 0) | (may_end & AtLeast(left[i], kMinUnitTokens));
    // Units are fingerprinted one by one.
    if (!Declassify(ends, Reveal::kUnits)) continue;
    if (length >= kMinUnitTokens) {
      borders.push_back(i + 1);
    } else if (borders.size() == 1) {
      borders[0] = i + 1;
    }
  }
  if (borders.size() == 1) borders.clear();
  return borders;
}

}  // namespace sordino
