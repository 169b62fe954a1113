// How the demo shows tokens on a terminal. Its text is invented, so nothing here is secret.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "engine/request.h"
#include "tokenizer/detokenizer.h"

namespace sordino {

void PrintHeading(std::string_view heading);

// On one line, with \n for a line break, and without the middle of a long text.
std::string Excerpt(const Detokenizer& detokenizer, std::span<const Token> tokens);

// A line for each run of tokens whose KV came from one source, in that source's colour.
void PrintSources(const Detokenizer& detokenizer, std::span<const Token> prompt,
                  std::span<const Source> sources);

}  // namespace sordino
