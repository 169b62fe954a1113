#include "oblivious/mask.h"

#include <gtest/gtest.h>

#include <ostream>

#include "support/reveal.h"

namespace sordino {
namespace {

template <typename T>
concept Leaks = std::is_constructible_v<bool, T> || requires(T value) { value == value; } ||
                requires(T value, int* table) { table[value]; } ||
                requires(T value, std::ostream& out) { out << value; };
static_assert(Leaks<uint32_t>);
static_assert(!Leaks<Token> && !Leaks<SecretByte> && !Leaks<ct::Mask>);

TEST(Mask, AgreesWithPlainComparisonsOnEveryBytePair) {
  for (unsigned i = 0; i < 256 * 256; ++i) {
    const auto a = static_cast<uint8_t>(i);
    const auto b = static_cast<uint8_t>(i >> 8);
    ASSERT_EQ(Peek(ct::Equal(SecretByte(a), b)), a == b);
    ASSERT_EQ(Peek(ct::Less(SecretByte(a), b)), a < b);
    ASSERT_EQ(Peek(ct::InRange(SecretByte(a), 48, 57)), a >= 48 && a <= 57);
    ASSERT_EQ(Peek(ct::Select(ct::Less(SecretByte(a), b), SecretByte(a), b)), std::min(a, b));
  }
}

}  // namespace
}  // namespace sordino
