// From the text of a pattern, or a plain phrase, to its graph. docs/detectors.md has the language.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "base/result.h"
#include "detect/pattern.h"

namespace sordino::detect {

// For an operator's pattern. Every text pays for each step, whether it matches or not.
constexpr size_t kMaxPatternCharacters = 4096;
constexpr size_t kMaxPatternSteps = 4096;

// What (?&name) stands for, besides the checksums.
using Definitions = std::map<std::string, Pattern, std::less<>>;

// Errors read "at character N: cause", counting from one.
Result<Pattern> ParsePattern(std::string_view text, PatternGraph& graph,
                             const Definitions& definitions = {},
                             size_t max_steps = kMaxPatternSteps);

// Matches the phrase as whole words, in either case, with any white space for its own.
Result<Pattern> ParsePhrase(std::string_view phrase, PatternGraph& graph);

}  // namespace sordino::detect
