#include "json/skeleton.h"

#include <utility>

#include "oblivious/compact.h"
#include "oblivious/mask.h"

namespace sordino::json {
namespace {

using ct::Mask;

// Never a byte of UTF-8.
constexpr char kHidden = '\xFF';

template <typename... Choices>
Mask IsAny(SecretByte byte, Choices... choices) {
  return (ct::Equal(byte, choices) | ...);
}
Mask IsSpace(SecretByte byte) { return IsAny(byte, ' ', '\n', '\r', '\t'); }
Mask IsDigit(SecretByte byte) { return ct::InRange(byte, '0', '9'); }

// Whether the alphabet is JSON's, the brackets balance, and punctuation surrounds each string.
Mask LooksLikeJson(SecretView skeleton) {
  Mask sound(true);
  Mask after_punctuation(true);
  Mask after_string;
  Mask open;
  Secret<uint32_t> depth;
  for (const SecretByte byte : skeleton) {
    const Mask space = IsSpace(byte);
    const Mask quote = ct::Equal(byte, '"');
    const Mask opens = IsAny(byte, '[', '{');
    const Mask closes = IsAny(byte, ']', '}');
    const Mask separates = IsAny(byte, ',', ':');
    const Mask scalar = IsDigit(byte) | IsAny(byte, '+', '-', '.', 'E', 'a', 'e', 'f', 'l', 'n',
                                              'r', 's', 't', 'u');
    sound &= space | closes | separates | ((opens | scalar) & ~after_string) |
             (quote & (open | after_punctuation));
    after_punctuation = opens | separates | (space & after_punctuation);
    after_string = quote | (space & after_string);
    open = open ^ quote;
    depth += opens.Bit<uint32_t>() - closes.Bit<uint32_t>();
  }
  return sound & ct::Equal(depth, 0);
}

// The skeleton with kHidden between the brackets of each array of digits, commas and spaces.
SecretText HideIds(SecretView skeleton) {
  SecretText ends_ids(skeleton.size());
  Mask plain;
  Mask has_digit;
  for (size_t i = 0; i < skeleton.size(); ++i) {
    const SecretByte byte = skeleton[i];
    const Mask opens = ct::Equal(byte, '[');
    ends_ids[i] = (plain & has_digit & ct::Equal(byte, ']')).Bit<uint8_t>();
    plain = opens | (plain & (IsDigit(byte) | IsSpace(byte) | ct::Equal(byte, ',')));
    has_digit = IsDigit(byte) | (has_digit & ~opens);
  }
  SecretText hidden(skeleton.size());
  Mask within;
  for (size_t i = skeleton.size(); i-- > 0;) {
    within &= ~ct::Equal(skeleton[i], '[');
    hidden[i] = ct::Select<uint8_t>(within, static_cast<uint8_t>(kHidden), skeleton[i]);
    within |= Mask::FromBit(ends_ids[i]);
  }
  return hidden;
}

// `list` is digits, commas and spaces, and then the closing bracket.
Result<Tokens> ParseIds(SecretView list) {
  Tokens ids(list.size());
  SecretText ends(list.size());
  Secret<uint64_t> value;
  Mask started;
  Mask after_digit;
  Mask malformed;
  for (size_t i = 0; i < list.size(); ++i) {
    const Mask digit = IsDigit(list[i]);
    const Mask end = IsAny(list[i], ',', ']');
    // An empty place, a space within a number, or a leading zero.
    malformed |= (end & ~started) | (digit & started & (~after_digit | ct::Equal(value, 0)));
    const Secret<uint64_t> longer = value * 10 + Secret<uint64_t>(list[i] & 15);
    value = ct::Select(digit, ct::Select(ct::Less(longer, UINT32_MAX), longer, UINT32_MAX), value);
    ids[i] = Token(value);
    ends[i] = end.Bit<uint8_t>();
    value &= (~end).Bits<uint64_t>();
    started = digit | (started & ~end);
    after_digit = digit;
  }
  // The refusal shows as much.
  if (Declassify(malformed, Reveal::kInvalidInput))
    return Fail("an array of integers is malformed");
  // The number of tokens.
  ids.resize(Declassify(ct::Compact(ids, ends), Reveal::kLength));
  ids.shrink_to_fit();
  return ids;
}

}  // namespace

Result<Skeleton> RevealSkeleton(SplitBody body) {
  // The refusal shows as much.
  if (!Declassify(LooksLikeJson(body.skeleton), Reveal::kInvalidInput)) {
    return Fail("it is cut short, or has stray characters outside its strings");
  }
  // Punctuation, spaces, literals and lone numbers: strings and ids are gone.
  const std::string visible = Declassify(HideIds(body.skeleton), Reveal::kJsonStructure);

  Skeleton skeleton;
  auto next_string = body.strings.begin();
  for (size_t i = 0; i < visible.size(); ++i) {
    if (visible[i] == '"') {
      skeleton.secrets.push_back({std::move(*next_string++)});
      ++i;
    } else if (visible[i + 1] == kHidden) {
      const size_t close = visible.find(']', i);
      SORDINO_ASSIGN(Tokens ids, ParseIds(SecretView(body.skeleton).subspan(i + 1, close - i)));
      skeleton.secrets.push_back({std::move(ids)});
      i = close;
    } else {
      skeleton.text += visible[i];
      continue;
    }
    skeleton.text += "\"\"";
  }
  return skeleton;
}

}  // namespace sordino::json
