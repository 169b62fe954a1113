// A Presidio analyzer, asked over HTTP. It is outside promise H1.
#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "detect/detector.h"

namespace sordino::detect {

// What Presidio finds that has no name here, such as the entities of its custom recognizers.
constexpr std::string_view kOtherType = "OTHER";

// `types` include kOtherType. Nothing is sent until the first text. Any failure, a late answer
// included, is that text's error.
//
// Reveals: the whole text.
Result<std::unique_ptr<Detector>> NewPresidio(const std::string& url,
                                              std::chrono::milliseconds timeout,
                                              std::vector<std::string> types);

}  // namespace sordino::detect
