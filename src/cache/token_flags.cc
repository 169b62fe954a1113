#include "cache/token_flags.h"

#include "oblivious/compact.h"
#include "oblivious/expand.h"
#include "oblivious/mask.h"

namespace sordino {
namespace {

using Word = Secret<uint32_t>;
using Words = std::vector<Word>;

// Of `size` words, the one at places[i] is values[i], for each i below `count`. The others are
// zero. The places rise.
Words Spread(Words values, Words places, Word count, size_t size) {
  for (uint32_t i = 0; i < places.size(); ++i) {
    const ct::Mask counts = ct::Less(Word(i), count);
    values[i] = ct::Select(counts, values[i], 0);
    places[i] = ct::Select(counts, places[i] - i, 0);
  }
  values.resize(size);
  places.resize(size);
  ct::Expand(values, places, size);
  return values;
}

}  // namespace

SecretText FlagsOfTokens(SecretView byte_flags, const Encoding& encoding) {
  const size_t tokens = encoding.tokens.size();
  if (tokens == 0) return {};
  // A group is the tokens that begin at one byte.
  SecretText opens_group(tokens, 1);
  Words first_tokens(tokens);
  for (uint32_t i = 1; i < tokens; ++i) {
    opens_group[i] = (~ct::Equal(encoding.begins[i], encoding.begins[i - 1])).Bit<uint8_t>();
    first_tokens[i] = i;
  }
  Words first_bytes = encoding.begins;
  const Word groups = ct::Compact(first_bytes, opens_group);
  ct::Compact(first_tokens, opens_group);

  const Words is_first_byte = Spread(Words(tokens, 1), first_bytes, groups, byte_flags.size());
  Words unions(byte_flags.size());
  SecretText keep(byte_flags.size());
  Word rest;
  for (size_t i = byte_flags.size(); i-- > 0;) {
    unions[i] = rest | Word(byte_flags[i]);
    keep[i] = SecretByte(is_first_byte[i]);
    rest = ct::Select(ct::Mask::FromBit(keep[i]), Word(0), unions[i]);
  }
  ct::Compact(unions, keep);
  unions.resize(tokens);

  const Words of_first_tokens = Spread(unions, first_tokens, groups, tokens);
  SecretText flags(tokens);
  SecretByte current;
  for (size_t i = 0; i < tokens; ++i) {
    current =
        ct::Select(ct::Mask::FromBit(opens_group[i]), SecretByte(of_first_tokens[i]), current);
    flags[i] = current;
  }
  return flags;
}

}  // namespace sordino
