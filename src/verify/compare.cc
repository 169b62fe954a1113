#include "verify/compare.h"

#include <algorithm>
#include <array>
#include <set>

#include "verify/symbols.h"
#include "verify/traced_runs.h"

namespace sordino::verify {
namespace {

using Events = std::span<const Event>;

// Counts a trace's events, and marks its instructions.
class Tally {
 public:
  void Add(Events events) {
    for (const Event& event : events) {
      result_.instructions += event.kind == Event::kRun;
      result_.addresses += event.kind == Event::kAddress;
      const uint64_t offset = event.instruction - program_.begin;
      if (offset < kinds_.size()) kinds_[offset] |= 1U << event.kind;
    }
    if (!events.empty()) last_instruction_ = events.back().instruction;
  }

  uint64_t last_instruction() const { return last_instruction_; }

  Comparison Finish(std::optional<Leak> leak) {
    result_.leak = std::move(leak);
    for (uint64_t offset = 0; offset < kinds_.size(); ++offset) {
      if (kinds_[offset] != 0) result_.ran.push_back(offset);
      if (kinds_[offset] & (1U << Event::kMask | 1U << Event::kDivision)) {
        result_.compared.push_back(offset);
      }
    }
    return std::move(result_);
  }

 private:
  ProgramCode program_ = ThisProgram();
  std::vector<uint8_t> kinds_ = std::vector<uint8_t>(program_.end - program_.begin);
  uint64_t last_instruction_ = 0;
  Comparison result_;
};

// Equal traces end with different outputs.
bool LookAlike(const Event& a, const Event& b) { return a == b || (a.is_last() && b.is_last()); }

Leak::Kind WhatDiffers(const Event& event) {
  switch (event.kind) {
    case Event::kAddress:
      return Leak::kAddress;
    case Event::kMask:
      return Leak::kMask;
    case Event::kDivision:
      return Leak::kDivision;
    default:
      return Leak::kBranch;
  }
}

Status CheckInputs(const std::vector<std::string>& inputs) {
  if (inputs.size() < 2 || std::set(inputs.begin(), inputs.end()).size() != inputs.size()) {
    return Fail("its inputs do not all differ");
  }
  for (const std::string& input : inputs) {
    if (input.size() != inputs.front().size()) return Fail("its inputs differ in length");
  }
  return {};
}

// Equal traces prove nothing of code that ignores its input.
Status CheckOutputs(const Stage& stage, const std::vector<Events>& last_pieces) {
  std::set<uint64_t> digests;
  for (size_t i = 0; i < last_pieces.size(); ++i) {
    const uint64_t digest = last_pieces[i].back().value;
    if (!digests.insert(digest).second) return Fail("its outputs do not all differ");
    if (digest != DigestOf(stage.run(Classify(stage.inputs[i])))) {
      return Fail("its output is not the same without tracing");
    }
  }
  return {};
}

}  // namespace

const char* NameOf(Leak::Kind kind) {
  return std::array{"a branch", "an address", "the extent of an access", "a division"}[kind];
}

Result<Comparison> CompareTraces(const Stage& stage) {
  SORDINO_TRY(CheckInputs(stage.inputs));
  TracedRuns runs;
  SORDINO_TRY(runs.Start(stage));
  Tally tally;
  std::vector<Events> pieces(stage.inputs.size());
  const Events& first = pieces.front();
  do {
    size_t alike = SIZE_MAX;
    for (size_t i = 0; i < pieces.size(); ++i) {
      SORDINO_ASSIGN(pieces[i], runs.Next(i));
      const auto parting =
          i == 0 ? first.end() : std::ranges::mismatch(first, pieces[i], LookAlike).in1;
      alike = std::min<size_t>(alike, parting - first.begin());
    }
    tally.Add(first.first(alike));
    if (alike < first.size()) {
      // An instruction's kRun comes before its other events, so the culprit is the last in common.
      return tally.Finish(Leak{WhatDiffers(first[alike]), PlaceOf(tally.last_instruction())});
    }
  } while (!first.back().is_last());
  SORDINO_TRY(CheckOutputs(stage, pieces));
  return tally.Finish(std::nullopt);
}

}  // namespace sordino::verify
