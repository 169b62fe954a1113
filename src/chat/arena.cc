#include "chat/arena.h"

#include <algorithm>

namespace sordino::jinja {
namespace {

constexpr size_t kBaseBytes = size_t{64} << 20;
constexpr size_t kBytesPerInputByte = 64;
// The limits stop growing here, which also keeps every length within 32 bits.
constexpr size_t kMaxInputBytes = size_t{16} << 20;

}  // namespace

void Arena::Allow(size_t input_bytes) {
  input_bytes_ = std::min(input_bytes_ + input_bytes, kMaxInputBytes);
}

void Arena::Claim(size_t bytes) {
  Borrow(bytes);
  claimed_bytes_ += bytes;
}

void Arena::Borrow(size_t bytes) {
  if (claimed_bytes_ + bytes > kBaseBytes + kBytesPerInputByte * input_bytes_) {
    Refuse("it takes too much memory");
  }
  Spend(bytes / 4);
}

size_t Arena::TakeSpareBytes(const void* end) {
  const auto entry = spare_bytes_.extract(end);
  return entry.empty() ? 0 : entry.mapped();
}

}  // namespace sordino::jinja
