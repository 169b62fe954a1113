// Unlike inputs of one public shape, and how stages pass values as bytes.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "base/result.h"
#include "oblivious/secret.h"
#include "tokenizer/encoder.h"

namespace sordino::verify {

using Inputs = std::vector<std::string>;

// Lengthens each text to `bytes`, with a letter of its own.
Inputs Padded(Inputs texts, size_t bytes);

// English, code, and other scripts, in kProseBytes each. JSON's escapes lengthen them alike, and
// trimming shortens none.
constexpr size_t kProseBytes = 64;
Inputs Prose();

// Texts of the same kinds that come to equal numbers of bytes and of tokens.
Result<Inputs> TextsOfEqualTokens(const Encoder& encoder, size_t bytes);

// Ids below `limit`: random ones, the lowest over and over, and the highest falling.
Inputs Ids(size_t count, uint32_t limit);

template <typename T>
std::string BytesOf(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

template <typename T>
std::span<const Secret<T>> ViewAs(SecretView input) {
  return {reinterpret_cast<const Secret<T>*>(input.data()), input.size() / sizeof(T)};
}

// Appends the bytes of each part: a contiguous range, or a value. Neither may hold padding.
template <typename... Parts>
void Append(SecretText& output, const Parts&... parts) {
  const auto append = [&]<typename T>(const T& part) {
    std::span<const std::byte> bytes;
    if constexpr (std::ranges::contiguous_range<T>) {
      bytes = std::as_bytes(std::span(part));
    } else {
      static_assert(std::is_trivially_copyable_v<T>);
      bytes = std::as_bytes(std::span(&part, 1));
    }
    const auto* first = reinterpret_cast<const SecretByte*>(bytes.data());
    output.insert(output.end(), first, first + bytes.size());
  };
  (append(parts), ...);
}

template <typename... Parts>
SecretText Output(const Parts&... parts) {
  SecretText output;
  Append(output, parts...);
  return output;
}

}  // namespace sordino::verify
