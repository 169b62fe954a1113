#include "verify/report.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <nlohmann/json.hpp>

#include "base/cpu.h"
#include "verify/controls.h"

namespace sordino::verify {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::array kVerdictNames = {"no leak", "leak", "cannot tell"};

const char* NameOf(Verdict verdict) { return kVerdictNames[static_cast<size_t>(verdict)]; }

Verdict VerdictOf(const StageResult& result) {
  if (!result.comparison.ok()) return Verdict::kCannotTell;
  return result.comparison->leak ? Verdict::kLeak : Verdict::kNoLeak;
}

Result<Comparison> MakeAndCompare(const StageEntry& entry) {
  SORDINO_ASSIGN(const Stage stage, entry.make());
  return CompareTraces(stage);
}

std::string Describe(const Result<Comparison>& comparison) {
  if (!comparison.ok()) return "CANNOT TELL: " + comparison.error().message;
  if (const std::optional<Leak>& leak = comparison->leak) {
    return fmt::format("LEAK: {} depends on the input, at {}", NameOf(leak->kind), leak->place);
  }
  return fmt::format("identical {:>10} instructions {:>10} addresses", comparison->instructions,
                     comparison->addresses);
}

// The first and last of each run of instructions that follow one another.
Json RunsOf(const std::vector<uint64_t>& offsets) {
  constexpr uint64_t kLongestInstruction = 15;
  std::vector<std::array<uint64_t, 2>> runs;
  for (const uint64_t offset : offsets) {
    if (runs.empty() || offset - runs.back()[1] > kLongestInstruction) runs.push_back({offset, 0});
    runs.back()[1] = offset;
  }
  return runs;
}

Json JsonOf(const StageResult& result) {
  Json json = {{"stage", result.stage},
               {"cpu_class", result.cpu_class},
               {"verdict", NameOf(VerdictOf(result))}};
  if (!result.comparison.ok()) {
    json["reason"] = result.comparison.error().message;
    return json;
  }
  const Comparison& comparison = *result.comparison;
  if (comparison.leak) {
    json["leak"] = {{"what", NameOf(comparison.leak->kind)}, {"place", comparison.leak->place}};
  }
  json["instructions"] = comparison.instructions;
  json["addresses"] = comparison.addresses;
  json["ran"] = RunsOf(comparison.ran);
  json["compared"] = comparison.compared;
  return json;
}

}  // namespace

Verdict Report::verdict() const {
  for (const Verdict bad : {Verdict::kLeak, Verdict::kCannotTell}) {
    if (std::ranges::count(results, bad, VerdictOf) > 0) return bad;
  }
  return results.empty() ? Verdict::kCannotTell : Verdict::kNoLeak;
}

std::string Report::ToJson(const std::string& model) const {
  Json json = {{"model", model}, {"verdict", NameOf(verdict())}};
  if (!setup.ok()) json["reason"] = setup.error().message;
  json["stages"] = Json::array();
  for (const StageResult& result : results) json["stages"].push_back(JsonOf(result));
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

Report Verify(std::span<const StageEntry> stages) {
  Report report{.setup = CheckControls()};
  if (!report.setup.ok()) return report;
  fmt::println("Controls: a branch, an address and a division on a secret were each caught.");
  for (const int64_t cpu_class : CpuClasses()) {
    UseCpuClass(cpu_class);
    fmt::println("\nTraces of unlike inputs, with {}:", CpuClassName(cpu_class));
    for (const StageEntry& entry : stages) {
      report.results.push_back({entry.name, CpuClassName(cpu_class), MakeAndCompare(entry)});
      fmt::println("  {:<30} {}", entry.name, Describe(report.results.back().comparison));
      std::fflush(stdout);
    }
  }
  UseCpuClass(0);
  return report;
}

}  // namespace sordino::verify
