// The rules and any other detectors, as one.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "detect/detector.h"
#include "detect/rules.h"

namespace sordino::detect {

// Labels what any of them finds, and each other occurrence of it (see repeats.h). The rules' labels
// go first. It fails if any of them does.
class CombinedDetector final : public Detector {
 public:
  struct Member {
    std::unique_ptr<Detector> detector;
    std::vector<uint8_t> labels;  // For each of its types: our label, or zero to ignore it.
    // What these cover, it does not find, unless as the label `certain`.
    Rules exceptions = {};
    uint8_t certain = 0;
    // Where it finds its own label `broad` and these cover the text, their label counts instead.
    Rules refinements = {};
    uint8_t broad = 0;
  };

  CombinedDetector(std::vector<std::string> types, Rules rules, std::vector<Member> members);

  const std::vector<std::string>& types() const override { return types_; }
  Result<SecretText> Label(SecretView text) const override;

 private:
  std::vector<std::string> types_;
  Rules rules_;
  std::vector<Member> members_;
};

}  // namespace sordino::detect
