#include "cli/standard_io.h"

#include <array>
#include <cstdio>
#include <iostream>
#include <string>
#include <string_view>

#include "json/reader.h"
#include "oblivious/utf8.h"

namespace sordino {
namespace {

constexpr size_t kMaxInputBytes = 256 << 20;

}  // namespace

void Print(SecretView text) {
  // It is what the user asked for.
  std::cout << Declassify(text, Reveal::kOutput);
}

Status ForEachInput(bool jsonl, const std::function<Status(SecretView)>& answer) {
  const auto checked = [&](std::string_view input) -> Status {
    if (input.size() > kMaxInputBytes) return Fail("the input is over {} bytes", kMaxInputBytes);
    SORDINO_TRY(answer(Classify(input)));
    if (!std::cout.flush()) return Fail("cannot write to standard output");
    return {};
  };
  std::string input;
  if (!jsonl) {
    std::array<char, 1 << 16> chunk;
    while (std::cin && input.size() <= kMaxInputBytes) {
      input.append(chunk.data(), std::cin.read(chunk.data(), chunk.size()).gcount());
    }
  }
  for (size_t number = 1; jsonl && std::getline(std::cin, input); ++number) {
    if (input.starts_with("\xEF\xBB\xBF")) input.erase(0, 3);
    if (input.find_first_not_of(" \t\r") == std::string::npos) continue;
    if (const Status status = checked(input); !status.ok()) {
      return Fail("line {}: {}", number, status.error().message);
    }
  }
  if (std::ferror(stdin)) return Fail("cannot read standard input");
  return jsonl ? Status() : checked(input);
}

Result<SecretText> ReadText(SecretView input, bool jsonl) {
  if (!jsonl) {
    // The refusal shows as much.
    if (!Declassify(ct::IsValidUtf8(input), Reveal::kInvalidInput)) {
      return Fail("the input is not valid UTF-8");
    }
    return SecretText(input.begin(), input.end());
  }
  SORDINO_ASSIGN(const json::Value line, json::Parse(input));
  const json::Value* text = line.Find("text");
  if (!text || !text->As<SecretText>()) return Fail(R"(expected an object with a string "text")");
  return *text->As<SecretText>();
}

}  // namespace sordino
