#include "cli/verify.h"

#include "base/files.h"
#include "verify/report.h"

namespace sordino {
namespace {

using verify::Report;
using verify::Verdict;

Status Save(const Report& report, const VerifyOptions& options) {
  if (options.report.empty()) return {};
  return WriteFileAtomically(options.report, report.ToJson(options.model));
}

Result<Report> VerifyModel(const VerifyOptions& options) {
  // A bad path fails at once, and a run that is cut off leaves no earlier verdict behind.
  SORDINO_TRY(Save({.setup = Fail("the run did not finish")}, options));
  SORDINO_ASSIGN(const ModelSource source, ModelSource::Open(options.model, options.hub));
  SORDINO_ASSIGN(const verify::Subject subject, verify::Subject::Load(source));
  if (!subject.chat_template) fmt::println("The model has no chat template to check.");
  return verify::Verify(verify::AllStages(subject));
}

void PrintVerdict(const Report& report, const std::string& model) {
  if (!report.setup.ok()) {
    fmt::println(stderr, "sordino: {}", report.setup.error().message);
  } else if (report.verdict() == Verdict::kNoLeak) {
    fmt::println("\nNo leak: each stage ran the same instructions on the same addresses.");
    fmt::println("Covered: the stages above, for {}, with the kernels on a tiny model.", model);
    fmt::println("Not covered: HTTP, TLS, the scheduler, and more than one thread.");
  } else if (report.verdict() == Verdict::kLeak) {
    fmt::println("\nLeak: a host can tell the inputs apart in the stages marked above.");
  } else {
    fmt::println("\nCannot tell: the stages marked above were not checked.");
  }
}

}  // namespace

int RunVerify(const VerifyOptions& options) {
  Result<Report> outcome = VerifyModel(options);
  const Report report = outcome.ok() ? *std::move(outcome) : Report{.setup = outcome.error()};
  PrintVerdict(report, options.model);
  if (const Status saved = Save(report, options); !saved.ok() && report.setup.ok()) {
    fmt::println(stderr, "sordino: {}", saved.error().message);
    if (report.verdict() == Verdict::kNoLeak) return static_cast<int>(Verdict::kCannotTell);
  }
  return static_cast<int>(report.verdict());
}

}  // namespace sordino
