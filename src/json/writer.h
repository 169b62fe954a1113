// Writes JSON whose strings and numbers are secret.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "oblivious/mask.h"
#include "oblivious/secret.h"

namespace sordino::json {

// Each call lays its value out at a public place, with gaps, and finishing closes them. The caller
// writes the punctuation:
//
//   Writer().Raw(R"({"text":)").String(bytes, length).Raw("}").FinishPadded()
//
// Reveals: the sequence of calls and the sizes of their buffers, and no secret length.
class Writer {
 public:
  // Public JSON, as it stands.
  Writer& Raw(std::string_view json);
  // The same, where it is secret whether it is written.
  Writer& RawIf(ct::Mask wanted, std::string_view json);

  // Quoted and escaped. The text must be valid UTF-8; see oblivious/utf8.h. A public one can be
  // passed as ct::View(text).
  Writer& String(SecretView text);
  // The first `length` bytes. Padding takes six bytes for each, or for each of `max_characters`
  // if the text is known to have no more characters than that.
  Writer& String(SecretView padded, Secret<uint32_t> length, size_t max_characters = SIZE_MAX);

  Writer& Integer(Secret<uint32_t> value);
  // [1,2,3]
  Writer& Integers(std::span<const Secret<uint32_t>> values);
  // The first `length` bytes as an array of numbers.
  Writer& Bytes(SecretView padded, Secret<uint32_t> length);
  // With six decimals, clamped to 9999 either side of zero. NaN gives -9999.
  Writer& Float(Secret<float> value);

  // The text, and then spaces up to the most that these calls could have written.
  SecretText FinishPadded();
  // Reveals: the text's length.
  SecretText FinishExact();

 private:
  void Put(SecretByte byte, ct::Mask wanted);
  void PutDigits(Secret<uint32_t> value, size_t min_digits, size_t max_digits, ct::Mask wanted);

  SecretText bytes_;
  SecretText keep_;
  size_t sure_gaps_ = 0;  // At least this many of `bytes_` are not kept.
};

}  // namespace sordino::json
