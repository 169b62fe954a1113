#include "server/stop_filter.h"

#include <algorithm>
#include <utility>

#include "oblivious/compact.h"

namespace sordino {
namespace {

using ct::Mask;

// Whether `stop` agrees with `text` on each byte that is `present`.
Mask Agrees(SecretView stop, SecretView text, SecretView present) {
  SecretByte difference;
  for (size_t i = 0; i < std::min(stop.size(), text.size()); ++i) {
    difference |= (stop[i] ^ text[i]) & present[i];
  }
  return ct::Equal(difference, 0);
}

}  // namespace

StopFilter::StopFilter(std::vector<SecretText> stops) : stops_(std::move(stops)) {
  for (const SecretText& stop : stops_) held_.resize(std::max(held_.size(), stop.size() - 1));
}

StopFilter::Passed StopFilter::Push(const PaddedText& piece, bool last) {
  // What is held ends where the piece begins, so the two make one run of bytes.
  SecretText text = held_;
  text.insert(text.end(), piece.bytes.begin(), piece.bytes.end());
  const Secret<uint32_t> border = static_cast<uint32_t>(held_.size());
  const Secret<uint32_t> begin = border - held_length_;
  const Secret<uint32_t> end = border + piece.length;
  const auto size = static_cast<uint32_t>(text.size());
  SecretText present(size);
  for (uint32_t i = 0; i < size; ++i) {
    present[i] = (~ct::Less(Secret(i), begin) & ct::Less(Secret(i), end)).Bits<uint8_t>();
  }

  // Backwards, so that the earliest of each kind remains.
  Mask stopped;
  Secret<uint32_t> first_whole = end;
  Secret<uint32_t> first_partial = end;
  for (uint32_t i = size; i-- > 0;) {
    for (const SecretText& stop : stops_) {
      const Mask begins = Mask::FromBit(present[i]) &
                          Agrees(stop, SecretView(text).subspan(i), SecretView(present).subspan(i));
      const Mask whole = begins & ~ct::Less(end, i + static_cast<uint32_t>(stop.size()));
      stopped |= whole;
      first_whole = ct::Select(whole, Secret(i), first_whole);
      first_partial = ct::Select(begins, Secret(i), first_partial);
    }
  }
  const Secret<uint32_t> cut = ct::Select(stopped | Mask(last), first_whole, first_partial);

  SecretText passes(size);
  SecretText stays(size);
  for (uint32_t i = 0; i < size; ++i) {
    passes[i] = present[i] & ct::Less(Secret(i), cut).Bits<uint8_t>();
    stays[size - 1 - i] = present[i] & ~passes[i];
  }
  // Compacting the reversed text moves what stays to the end.
  SecretText reversed(text.rbegin(), text.rend());
  held_length_ = ct::Compact(reversed, stays);
  std::copy_n(reversed.begin(), held_.size(), held_.rbegin());

  const Secret<uint32_t> length = ct::Compact(text, passes);
  const auto stop_bytes = static_cast<uint32_t>(stops_.empty() ? 0 : stops_[0].size());
  return {{std::move(text), length}, stopped, cut + stop_bytes - border};
}

PaddedText StopFilter::Rest(PaddedText piece, const Passed& passed) {
  SecretText keep(piece.bytes.size());
  for (uint32_t i = 0; i < keep.size(); ++i) {
    keep[i] =
        (~ct::Less(Secret(i), passed.taken) & ct::Less(Secret(i), piece.length)).Bit<uint8_t>();
  }
  piece.length = ct::Compact(piece.bytes, keep);
  return piece;
}

}  // namespace sordino
