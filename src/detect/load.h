// The detectors that a configuration asks for. See docs/detectors.md.
#pragma once

#include <chrono>
#include <cstddef>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/result.h"
#include "detect/detector.h"
#include "hub/hub.h"

namespace sordino {

// The [detect] table.
struct DetectOptions {
  std::string model = "dslim/bert-base-NER";  // A name or a folder. Empty for none.
  // The built-in types to mask. Empty for all. Patterns and words are masked in any case.
  std::vector<std::string> types = {};
  std::map<std::string, std::string> patterns = {};  // By the name that they report as their type.
  std::vector<std::string> words = {};
  std::string presidio_url = {};  // Empty for none.
  std::chrono::milliseconds presidio_timeout{5000};
  // CachePrune's strict policy: `full` masks all that it is given, and needs no model.
  bool strict = false;

  bool operator==(const DetectOptions&) const = default;
};

// Each masks every occurrence of a value that it found. Neither is null.
struct Detectors {
  // Rules, patterns and words, for parts marked public. It never fails.
  std::shared_ptr<const Detector> rules;
  // Those, the model and Presidio.
  std::shared_ptr<const Detector> full;
};

// Refuses a bad pattern or an unknown type by name, before any download. Without `with_model`,
// `full` leaves the model out. `threads` are the model's.
Result<Detectors> LoadDetectors(const DetectOptions& options, bool with_model, size_t threads,
                                const HubOptions& hub);

}  // namespace sordino
