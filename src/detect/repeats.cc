#include "detect/repeats.h"

#include "base/numbers.h"
#include "oblivious/mask.h"
#include "oblivious/sort.h"

namespace sordino::detect {
namespace {

using ct::Mask;
using Number = Secret<uint64_t>;
using Numbers = std::vector<Number>;

// A phrase is up to this many words in a row. It stands at the last character of its last word.
constexpr size_t kMaxPhraseWords = 3;

// A phrase's tag is zero, or the label of the value that it was found in, above two flags: whether
// that value takes in the punctuation before the phrase, as in "+44 20", and after it.
constexpr uint64_t kLeads = 2, kTrails = 1;
constexpr unsigned kFlagBits = 2, kTagBits = kFlagBits + 8;

// One flag for each character.
class Flags {
 public:
  explicit Flags(size_t size) : bytes_(size + 1) {}
  // False just past the end.
  Mask operator[](size_t i) const { return Mask::FromBit(bytes_[i]); }
  void Set(size_t i, Mask truth) { bytes_[i] = truth.Bit<uint8_t>(); }

 private:
  SecretText bytes_;
};

struct Layout {
  explicit Layout(std::span<const Character> text)
      : size(text.size()), starts(size), joins(size), ends(size), punctuation(size) {
    Character previous;
    for (size_t i = 0; i < size; ++i) {
      const Mask in_word = Has(text[i], kWord) | Has(text[i], kUnspaced);
      joins.Set(i, Has(text[i] & previous, kWord) & ~Has(text[i] ^ previous, kNumber));
      starts.Set(i, in_word & ~joins[i]);
      punctuation.Set(i, Has(text[i], kPresent) & ~in_word & ~Has(text[i], kSpace));
      previous = text[i];
    }
    for (size_t i = 0; i < size; ++i) ends.Set(i, (starts[i] | joins[i]) & ~joins[i + 1]);
  }

  size_t size;
  Flags starts, joins, ends;  // A word's first character, its others, and its last.
  Flags punctuation;
};

template <typename T>
void FillIfZero(Secret<T>& place, Mask wanted, Secret<T> value) {
  place |= value & (wanted & ct::Equal(place, 0)).template Bits<T>();
}

void GrowToWords(const Layout& layout, SecretText& labels) {
  for (size_t i = 1; i < layout.size; ++i) FillIfZero(labels[i], layout.joins[i], labels[i - 1]);
  for (size_t i = layout.size; i-- > 1;) FillIfZero(labels[i - 1], layout.joins[i], labels[i]);
}

// Tags the phrases of `words` words that are a whole value, or lie in a longer one.
void TagPhrases(const Layout& layout, SecretView labels, size_t words, Numbers& tags) {
  Flags continues(layout.size);
  Flags words_follow(layout.size);
  for (size_t i = layout.size; i-- > 1;) {
    continues.Set(i, ct::Equal(labels[i], labels[i - 1]));
    words_follow.Set(i - 1, continues[i] & (words_follow[i] | layout.ends[i]));
  }
  Number seen;   // A one for each word of the value so far.
  Number leads;  // A bit for each word: whether the value has punctuation just before it.
  for (size_t i = 0; i < layout.size; ++i) {
    const Mask has_lead = i > 0 ? continues[i] & layout.punctuation[i - 1] : Mask();
    leads = ct::Select(layout.starts[i], leads << 1 | has_lead.Bit<uint64_t>(), leads);
    seen &= continues[i].Bits<uint64_t>();
    seen = ct::Select(layout.ends[i], seen << 1 | 1, seen);
    const Mask is_phrase = words == kMaxPhraseWords
                               ? Mask::FromBit(seen >> (kMaxPhraseWords - 1))
                               : ct::Equal(seen, (1U << words) - 1) & ~words_follow[i];
    const Number flags = (leads >> (words - 1) & 1) * kLeads |
                         (continues[i + 1] & layout.punctuation[i + 1]).Bit<uint64_t>() * kTrails;
    FillIfZero(tags[i], layout.ends[i] & is_phrase & ~ct::Equal(labels[i], 0),
               Number(labels[i]) << kFlagBits | flags);
  }
}

// A collision only masks more.
Number Mix(Number hash, Number next) {
  hash = (hash ^ next) * 0x9E3779B97F4A7C15;
  return hash ^ hash >> 29;
}

// Turns the hashes of phrases into those of phrases with one more word before them.
void LengthenPhrases(std::span<const Character> text, const Layout& layout, Numbers& hashes) {
  Number shorter;
  Number hash;
  for (size_t i = 0; i < layout.size; ++i) {
    hash = Mix(ct::Select(layout.joins[i], hash, Mix(shorter, 1)), Number(text[i]));
    shorter = ct::Select(layout.ends[i], hashes[i], shorter);
    hashes[i] = hash & layout.ends[i].Bits<uint64_t>();
  }
}

// Gives each phrase the tag of any that is equal to it, by sorting them together and back.
void ShareTags(const Numbers& hashes, Numbers& tags) {
  Numbers places(tags.size());
  for (size_t i = 0; i < tags.size(); ++i) {
    if (i < hashes.size()) tags[i] |= hashes[i] >> (kTagBits + 1) << kTagBits;
    places[i] = i;
  }
  ct::SortByKey(tags, places);
  Number group;
  Number shared;
  // The tagged phrases are the last of their group.
  for (size_t i = tags.size(); i-- > 0;) {
    const Number tag = tags[i] & ((1U << kTagBits) - 1);
    shared =
        ct::Select(ct::Equal(tags[i] >> kTagBits, group), shared | (tag & (kLeads | kTrails)), tag);
    group = tags[i] >> kTagBits;
    tags[i] = shared;
  }
  ct::SortByKey(places, tags);
}

void LabelPhrases(const Layout& layout, const Numbers& tags, size_t words, SecretText& labels) {
  // Where the value was found, its punctuation is labelled already, and must not grow.
  const auto is_loose = [&](size_t i) { return layout.punctuation[i] & ct::Equal(labels[i], 0); };
  Number tag;
  Number left;  // A one for each word of the phrase that is still to come.
  for (size_t i = layout.size; i-- > 0;) {
    const Mask is_tagged = ~ct::Equal(tags[i], 0);
    const Mask in_lead = Mask::FromBit(tag >> 1) & is_loose(i);
    tag = ct::Select(is_tagged, tags[i], tag & (Mask::FromBit(left) | in_lead).Bits<uint64_t>());
    left = ct::Select(is_tagged, Number((1U << words) - 1), left);
    FillIfZero(labels[i], Mask(true), SecretByte(tag >> kFlagBits));
    left = ct::Select(layout.starts[i], left >> 1, left);
  }
  tag = 0;
  for (size_t i = 0; i < layout.size; ++i) {
    tag = tags[i] | (tag & (Mask::FromBit(tag) & is_loose(i)).Bits<uint64_t>());
    FillIfZero(labels[i], Mask(true), SecretByte(tag >> kFlagBits));
  }
}

}  // namespace

SecretText LabelRepeats(std::span<const Character> text, std::vector<SecretText> findings) {
  const Layout layout(text);
  SecretText labels(text.size());
  for (SecretText& found : findings) {
    GrowToWords(layout, found);
    for (size_t i = 0; i < text.size(); ++i) FillIfZero(labels[i], Mask(true), found[i]);
  }
  Numbers hashes(text.size());
  for (size_t words = 1; words <= kMaxPhraseWords; ++words) {
    LengthenPhrases(text, layout, hashes);
    Numbers tags(RoundUp(text.size(), ct::kSortedItemsUnit));
    for (const SecretText& found : findings) TagPhrases(layout, found, words, tags);
    ShareTags(hashes, tags);
    LabelPhrases(layout, tags, words, labels);
  }
  return labels;
}

}  // namespace sordino::detect
