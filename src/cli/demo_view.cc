#include "cli/demo_view.h"

#include <fmt/color.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "oblivious/utf8.h"

namespace sordino {
namespace {

struct Look {
  std::string_view name;
  fmt::terminal_color colour;
};

// By Source.
constexpr std::array<Look, 4> kLooks = {{{"computed", fmt::terminal_color::red},
                                         {"own prefix", fmt::terminal_color::blue},
                                         {"shared", fmt::terminal_color::green},
                                         {"recomputed", fmt::terminal_color::yellow}}};

fmt::text_style Styled(fmt::text_style style) {
  const bool has_colour =
      std::getenv("FORCE_COLOR") || (isatty(STDOUT_FILENO) && !std::getenv("NO_COLOR"));
  return has_colour ? style : fmt::text_style();
}

std::string OneLine(const Detokenizer& detokenizer, std::span<const Token> tokens) {
  const PaddedText padded = detokenizer.Decode(tokens, SpecialTokens::kKeep);
  const ct::RepairedText valid =
      ct::Utf8Repairer().Push(padded.bytes, padded.length, ct::Mask(true));
  // The demo exists to print its own text.
  const std::string text = Declassify(valid.bytes, Reveal::kOutput);
  std::string line;
  for (const char byte : text.substr(0, Declassify(valid.length, Reveal::kOutput))) {
    line += byte == '\n' ? "\\n" : std::string(1, byte);
  }
  return line;
}

}  // namespace

void PrintHeading(std::string_view heading) {
  fmt::print(Styled(fmt::emphasis::bold), "\n{}\n", heading);
}

std::string Excerpt(const Detokenizer& detokenizer, std::span<const Token> tokens) {
  constexpr size_t kHead = 8;
  constexpr size_t kTail = 22;
  if (tokens.size() <= kHead + kTail + 10) return OneLine(detokenizer, tokens);
  return fmt::format("{} [...] {}", OneLine(detokenizer, tokens.first(kHead)),
                     OneLine(detokenizer, tokens.last(kTail)));
}

void PrintSources(const Detokenizer& detokenizer, std::span<const Token> prompt,
                  std::span<const Source> sources) {
  while (!prompt.empty()) {
    const Source source = sources.front();
    const size_t run =
        std::ranges::find_if(sources, [&](Source other) { return other != source; }) -
        sources.begin();
    const Look& look = kLooks[static_cast<size_t>(source)];
    fmt::print(Styled(fmt::fg(look.colour)), "  {:>5} {:<10}  {}", run, look.name,
               Excerpt(detokenizer, prompt.first(run)));
    fmt::println("");
    prompt = prompt.subspan(run);
    sources = sources.subspan(run);
  }
}

}  // namespace sordino
