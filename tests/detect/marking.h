// Shows what a detector finds, as text.
#pragma once

#include <gtest/gtest.h>

#include <memory>
#include <string>
#include <string_view>

#include "detect/load.h"
#include "support/reveal.h"

namespace sordino {

inline std::shared_ptr<const Detector> RulesOf(const DetectOptions& options = {}) {
  const Result<Detectors> detectors = LoadDetectors(options, false, 1, {});
  EXPECT_TRUE(detectors.ok()) << detectors.error().message;
  return detectors->rules;
}

// The text with each value as <TYPE:value>.
inline std::string Marked(const Detector& detector, std::string_view text) {
  const std::string labels = PeekText(*detector.Label(Classify(text)));
  std::string marked;
  for (size_t i = 0; i < text.size(); ++i) {
    const auto label = static_cast<uint8_t>(labels[i]);
    if (label != 0 && (i == 0 || labels[i - 1] != labels[i])) {
      marked += "<" + detector.types()[label - 1] + ":";
    }
    marked += text[i];
    if (label != 0 && labels[i + 1] != labels[i]) marked += ">";
  }
  return marked;
}

// Expects the detector to put back the marks that are taken out of `marked`.
inline void ExpectMarks(const Detector& detector, std::string_view marked) {
  std::string text;
  for (size_t i = 0; i < marked.size(); ++i) {
    if (marked[i] == '<') {
      i = marked.find(':', i);
    } else if (marked[i] != '>') {
      text += marked[i];
    }
  }
  EXPECT_EQ(Marked(detector, text), marked);
}

}  // namespace sordino
