#include "cli/audit.h"

#include <array>
#include <nlohmann/json.hpp>

#include "base/files.h"

namespace sordino {
namespace {

enum Verdict { kNoLeak, kLeak, kCannotTell };
constexpr std::array kVerdictNames = {"no leak", "leak", "cannot tell"};

nlohmann::json Show(std::string_view title, const audit::Comparison& found) {
  fmt::println("{}: {}", title, found.has_signal() ? "it shows" : "nothing shows");
  fmt::println("  time:   {:.1f} ms for sent prompts, {:.1f} ms for fresh ones (p = {:.2g})",
               found.sent_seconds * 1e3, found.fresh_seconds * 1e3, found.timing_p);
  fmt::println("  cached: {} tokens for sent prompts, {} for fresh ones (p = {:.2g})",
               found.sent_cached_tokens, found.fresh_cached_tokens, found.usage_p);
  return {{"sent_seconds", found.sent_seconds},
          {"fresh_seconds", found.fresh_seconds},
          {"timing_p", found.timing_p},
          {"sent_cached_tokens", found.sent_cached_tokens},
          {"fresh_cached_tokens", found.fresh_cached_tokens},
          {"usage_p", found.usage_p}};
}

Verdict Judge(const Result<audit::Findings>& findings, nlohmann::json& report) {
  if (!findings.ok()) {
    report["reason"] = findings.error().message;
    return kCannotTell;
  }
  report["model"] = findings->model;
  report["control"] = Show("The first key repeats its own prompts", findings->control);
  report["across"] = Show("The second key repeats the first's", findings->across);
  if (findings->across.has_signal()) return kLeak;
  if (findings->control.has_signal()) return kNoLeak;
  report["reason"] = "the control did not fire: the server has no prompt cache, or is too noisy";
  return kCannotTell;
}

}  // namespace

int RunAudit(const audit::Options& options, const std::optional<std::filesystem::path>& path) {
  nlohmann::json report;
  const Verdict verdict = Judge(audit::Run(options), report);
  report["verdict"] = kVerdictNames[verdict];
  if (verdict == kCannotTell) fmt::println(stderr, "sordino: {}", report.value("reason", ""));
  fmt::println("Verdict: {}", kVerdictNames[verdict]);
  const Status written = path ? WriteFileAtomically(*path, report.dump(2) + "\n") : Status();
  if (written.ok()) return verdict;
  fmt::println(stderr, "sordino: {}", written.error().message);
  return verdict == kLeak ? kLeak : kCannotTell;
}

}  // namespace sordino
