#include "json/writer.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "json/escape.h"
#include "oblivious/compact.h"

namespace sordino::json {
namespace {

using Word = Secret<uint32_t>;

constexpr ct::Mask kAlways(true);
constexpr size_t kMaxWordDigits = 10;

// By a product, since the time that a division takes depends on its operands.
Word DivideByTen(Word value) { return Word((Secret<uint64_t>(value) * 0xCCCCCCCD) >> 35); }

ct::Mask IsWithin(size_t index, Word length) {
  return ct::Less(Word(static_cast<uint32_t>(index)), length);
}

}  // namespace

void Writer::Put(SecretByte byte, ct::Mask wanted) {
  bytes_.push_back(byte);
  keep_.push_back(wanted.Bit<uint8_t>());
}

void Writer::PutDigits(Word value, size_t min_digits, size_t max_digits, ct::Mask wanted) {
  std::array<Word, kMaxWordDigits + 1> quotients = {value};
  for (size_t i = 0; i < max_digits; ++i) quotients[i + 1] = DivideByTen(quotients[i]);
  for (size_t i = max_digits; i-- > 0;) {
    Put(SecretByte(quotients[i] - quotients[i + 1] * 10) + '0',
        wanted & (ct::Mask(i < min_digits) | ~ct::Equal(quotients[i], 0)));
  }
}

Writer& Writer::Raw(std::string_view json) { return RawIf(kAlways, json); }

Writer& Writer::RawIf(ct::Mask wanted, std::string_view json) {
  for (const SecretByte byte : ct::View(json)) Put(byte, wanted);
  return *this;
}

Writer& Writer::String(SecretView text) { return String(text, static_cast<uint32_t>(text.size())); }

Writer& Writer::String(SecretView padded, Word length, size_t max_characters) {
  Raw("\"");
  for (size_t i = 0; i < padded.size(); ++i) {
    const Escaped escaped = Escape(padded[i]);
    const SecretByte count = escaped.length & IsWithin(i, length).Bits<uint8_t>();
    for (uint8_t k = 0; k < uint8_t{kMaxEscapeBytes}; ++k) {
      Put(escaped.bytes[k], ct::Less(SecretByte(k), count));
    }
  }
  sure_gaps_ += (padded.size() - std::min(padded.size(), max_characters)) * kMaxEscapeBytes;
  return Raw("\"");
}

Writer& Writer::Integer(Word value) {
  PutDigits(value, 1, kMaxWordDigits, kAlways);
  return *this;
}

Writer& Writer::Integers(std::span<const Word> values) {
  Raw("[");
  for (size_t i = 0; i < values.size(); ++i) Raw(i > 0 ? "," : "").Integer(values[i]);
  return Raw("]");
}

Writer& Writer::Bytes(SecretView padded, Word length) {
  Raw("[");
  for (size_t i = 0; i < padded.size(); ++i) {
    const ct::Mask wanted = IsWithin(i, length);
    if (i > 0) Put(',', wanted);
    PutDigits(Word(padded[i]), 1, 3, wanted);
  }
  return Raw("]");
}

Writer& Writer::Float(Secret<float> value) {
  constexpr float kLimit = 9999;
  constexpr uint32_t kMillion = 1000000;
  value = ct::Select(ct::Less(-kLimit, value), value, -kLimit);
  value = ct::Select(ct::Less(value, kLimit), value, kLimit);
  const Secret<double> size(std::bit_cast<Secret<float>>(std::bit_cast<Word>(value) & 0x7FFFFFFF));

  // Through signed integers: a conversion to or from an unsigned one may branch.
  const Secret<int32_t> truncated(size);
  const Word millionths(Secret<int32_t>((size - Secret<double>(truncated)) * kMillion + 0.5));
  const ct::Mask carry = ct::Equal(millionths, kMillion);
  Put('-', ct::Less(value, 0.0F));
  PutDigits(Word(truncated) + carry.Bit<uint32_t>(), 1, 4, kAlways);
  Raw(".");
  PutDigits(millionths, 6, 6, kAlways);
  return *this;
}

SecretText Writer::FinishPadded() {
  Writer done = std::exchange(*this, {});
  const Word length = ct::Compact(done.bytes_, done.keep_);
  done.bytes_.resize(done.bytes_.size() - done.sure_gaps_);
  for (size_t i = 0; i < done.bytes_.size(); ++i) {
    done.bytes_[i] = ct::Select(IsWithin(i, length), done.bytes_[i], ' ');
  }
  return std::move(done.bytes_);
}

SecretText Writer::FinishExact() {
  Writer done = std::exchange(*this, {});
  // The host sees the length of whatever is sent.
  done.bytes_.resize(Declassify(ct::Compact(done.bytes_, done.keep_), Reveal::kLength));
  return std::move(done.bytes_);
}

}  // namespace sordino::json
