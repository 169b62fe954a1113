#include "cache/redact.h"

#include <algorithm>

#include "cache/token_flags.h"
#include "cache/units.h"

namespace sordino {
namespace {

using ct::Mask;

// Of a byte, and of each token that overlaps it.
enum Flag : unsigned { kOutside, kMasked, kEndsSentence, kEndsLine, kEndsParagraph, kAudience };

SecretByte Bit(Mask mask, Flag flag) { return mask.Bit<uint8_t>() << flag; }
Mask Has(SecretByte flags, Flag flag) { return Mask::FromBit(flags >> flag); }

Mask IsSpace(SecretByte byte) { return ct::Equal(byte, ' ') | ct::InRange(byte, '\t', '\r'); }

// The text of one range, as its labels leave it. Past its ends there is nothing.
struct Context {
  SecretView text;
  SecretView labels;

  Mask IsLabelled(size_t i) const { return ~ct::Equal(labels[i], 0); }
  // Zero for a labelled byte.
  SecretByte At(size_t i) const {
    return i < text.size() ? ct::Select(IsLabelled(i), SecretByte(0), text[i]) : 0;
  }
  Mask Is(size_t i, uint8_t byte) const { return ct::Equal(At(i), byte); }
  Mask Spaces(size_t i) const { return IsSpace(At(i)); }
};

void MarkEndings(const Context& context, std::span<SecretByte> flags) {
  Mask after_line_end;  // With nothing but white space since.
  for (size_t i = 0; i < flags.size(); ++i) {
    const Mask is_stop = context.Is(i, '.') | context.Is(i, '!') | context.Is(i, '?');
    const Mask is_ideographic_stop =
        context.Is(i - 2, 0xE3) & context.Is(i - 1, 0x80) & context.Is(i, 0x82);
    const Mask ends_line = context.Is(i, '\n');
    const Mask more_lines = context.Is(i + 1, '\n') | context.Is(i + 1, '\r');
    flags[i] |=
        Bit((is_stop & context.Spaces(i + 1)) | is_ideographic_stop | ends_line, kEndsSentence) |
        Bit(ends_line, kEndsLine) | Bit(ends_line & after_line_end & ~more_lines, kEndsParagraph);
    after_line_end = ends_line | (after_line_end & context.Spaces(i));
  }
}

// Where a name begins and ends among capitalized words is what detectors are least sure of. With
// them all in the mask, prompts that differ only in a name are redacted alike.
SecretText WithCapitalizedNeighbours(const Context& context) {
  const auto is_capital = [&](size_t i) { return ct::InRange(context.At(i), 'A', 'Z'); };
  const auto is_letter = [&](size_t i) {
    return ct::InRange(context.At(i) | 0x20, 'a', 'z') | Mask::FromBit(context.At(i) >> 7);
  };
  SecretText grown(context.labels.begin(), context.labels.end());
  std::vector<Mask> may_join(grown.size());
  Mask in_word;
  for (size_t i = 0; i < grown.size(); ++i) {
    in_word = (is_capital(i) & ~is_letter(i - 1)) | (in_word & is_letter(i));
    may_join[i] = in_word | context.IsLabelled(i);
  }
  for (size_t i = grown.size(); i-- > 2;) {
    may_join[i - 1] |= may_join[i - 2] & may_join[i] & context.Is(i - 1, ' ');
  }
  const auto grow = [&](size_t from, size_t to) {
    grown[to] |= grown[from] & may_join[to].Bits<uint8_t>();
  };
  for (size_t i = 1; i < grown.size(); ++i) grow(i - 1, i);
  for (size_t i = grown.size(); i-- > 1;) grow(i, i - 1);
  return grown;
}

// Tokenizers split before white space and not across it, but how they split a run of it depends on
// what follows, and punctuation may take in the line ends after it. Only a lone line end before a
// word, and a lone space after one, are safe.
void GrowMasks(const Context& context, std::span<SecretByte> flags) {
  const size_t size = flags.size();
  Mask in_word, in_space;
  for (size_t i = 0; i < size; ++i) {
    const Mask spaces = context.Spaces(i);
    const Mask is_lone_space = context.Is(i, ' ') & ~context.Spaces(i + 1);
    in_space = spaces & (in_word | in_space) & ~is_lone_space;
    in_word = ~spaces & (in_word | context.IsLabelled(i));
    flags[i] |= Bit(in_word | in_space, kMasked);
  }
  in_word = in_space = Mask();
  for (size_t i = size; i-- > 0;) {
    const Mask spaces = context.Spaces(i);
    const Mask is_lone_line_end = in_word & context.Is(i, '\n') & ~context.Spaces(i - 1);
    in_space = spaces & (in_word | in_space) & ~is_lone_line_end;
    in_word = ~spaces & (in_word | context.IsLabelled(i));
    flags[i] |= Bit(in_word | in_space, kMasked);
  }
}

// Leaves out the white space at the start, and all from the white space before the last word on.
void TrimEnds(const Context& context, std::span<SecretByte> flags) {
  Mask is_leading(true);
  for (size_t i = 0; i < flags.size(); ++i) {
    is_leading &= context.Spaces(i);
    flags[i] |= Bit(is_leading, kOutside);
  }
  Mask saw_word, passed_word, is_inside;
  for (size_t i = flags.size(); i-- > 0;) {
    const Mask spaces = context.Spaces(i);
    is_inside |= passed_word & ~spaces;
    passed_word |= saw_word & spaces;
    saw_word |= ~spaces;
    flags[i] |= Bit(~is_inside, kOutside);
  }
}

struct Draft {
  Passage passage;
  std::vector<TokenEnding> endings = {};

  void Add(Token token, uint32_t position, SecretByte flags) {
    if (position != kPlaceholder || endings.empty() || passage.positions.back() != kPlaceholder) {
      passage.tokens.push_back(token);
      passage.positions.push_back(position);
      endings.emplace_back();
    }
    endings.back().sentence |= Has(flags, kEndsSentence);
    endings.back().line |= Has(flags, kEndsLine);
    endings.back().paragraph |= Has(flags, kEndsParagraph);
  }
};

}  // namespace

std::vector<Passage> Redact(SecretView text, const Encoding& encoding,
                            std::span<const OfferedRange> ranges, SecretView labels,
                            Token placeholder) {
  SecretText flags(text.size(), 1U << kOutside);
  for (const OfferedRange& range : ranges) {
    const size_t size = range.end - range.first;
    const SecretView part = text.subspan(range.first, size);
    const SecretText grown = WithCapitalizedNeighbours({part, labels.subspan(range.first, size)});
    const Context context{part, grown};
    const std::span own = std::span(flags).subspan(range.first, size);
    std::ranges::fill(own,
                      static_cast<uint8_t>(static_cast<unsigned>(range.audience) << kAudience));
    MarkEndings(context, own);
    GrowMasks(context, own);
    TrimEnds(context, own);
  }

  const SecretText token_flags = FlagsOfTokens(flags, encoding);
  std::vector<Draft> drafts;
  bool was_outside = true;
  for (uint32_t position = 0; position < token_flags.size(); ++position) {
    const SecretByte all = token_flags[position];
    constexpr uint8_t kLayout = 1U << kMasked | 3U << kAudience;
    // Masked tokens and those outside are computed, and the others may be spliced.
    const uint8_t layout = Declassify(
        ct::Select(Has(all, kOutside), SecretByte(1U << kOutside), all & kLayout), Reveal::kUnits);
    const bool is_outside = layout == 1U << kOutside;
    if (was_outside && !is_outside)
      drafts.push_back({{static_cast<Audience>(layout >> kAudience)}});
    was_outside = is_outside;
    if (is_outside) continue;
    const bool is_masked = (layout & 1U << kMasked) != 0;
    drafts.back().Add(is_masked ? placeholder : encoding.tokens[position],
                      is_masked ? kPlaceholder : position, all);
  }

  std::vector<Passage> passages;
  for (auto& [passage, endings] : drafts) {
    passage.borders = CutUnits(passage.tokens, endings);
    if (!passage.borders.empty()) passages.push_back(std::move(passage));
  }
  return passages;
}

}  // namespace sordino
