#include "cli/detect.h"

#include <algorithm>
#include <string_view>
#include <vector>

#include "base/parallel.h"
#include "cli/standard_io.h"
#include "detect/load.h"
#include "json/writer.h"
#include "server/config.h"

namespace sordino {
namespace {

SecretText SpansAsJson(std::string_view labels, const std::vector<std::string>& types) {
  json::Writer writer;
  writer.Raw("[");
  std::string_view separator;
  for (size_t start = 0, end = 0; start < labels.size(); start = end) {
    end = std::min(labels.find_first_not_of(labels[start], start), labels.size());
    if (labels[start] == 0) continue;
    writer.Raw(fmt::format(R"({}{{"start":{},"end":{},"type":)", separator, start, end));
    writer.String(ct::View(types[static_cast<uint8_t>(labels[start]) - 1])).Raw("}");
    separator = ",";
  }
  return writer.Raw("]\n").FinishExact();
}

}  // namespace

Status RunDetect(const std::string& config, bool jsonl, const HubOptions& hub) {
  SORDINO_ASSIGN(const Config settings, config.empty() ? Config() : ReadConfig(config));
  SORDINO_ASSIGN(const Detectors detectors,
                 LoadDetectors(settings.detect, /*with_model=*/true, AvailableCores(), hub));
  return ForEachInput(jsonl, [&](SecretView input) -> Status {
    SORDINO_ASSIGN(const SecretText text, ReadText(input, jsonl));
    SORDINO_ASSIGN(const SecretText labels, detectors.full->Label(text));
    // They are about to be printed.
    Print(SpansAsJson(Declassify(labels, Reveal::kOutput), detectors.full->types()));
    return {};
  });
}

}  // namespace sordino
