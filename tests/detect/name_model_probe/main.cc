// Usage: sordino_name_model_probe MODEL pieces|f32|int8|labels
//
// Reads a JSON string from each line of the input, and writes a line of JSON for each: its word
// pieces, their logits with weights of the given format, or its bytes' labels and the time taken.
#include <fmt/ranges.h>

#include <chrono>
#include <functional>
#include <iostream>
#include <nlohmann/json.hpp>
#include <string>

#include "base/parallel.h"
#include "detect/bert/model.h"
#include "detect/name_model.h"
#include "model/cpu/cpu_device.h"
#include "support/reveal.h"

namespace sordino {
namespace {

Status ForEachText(const std::function<Status(SecretView)>& describe) {
  for (std::string line; std::getline(std::cin, line);) {
    const auto text = nlohmann::json::parse(line, nullptr, false);
    if (!text.is_string()) return Fail("a line is not a JSON string");
    SORDINO_TRY(describe(Classify(text.get<std::string>())));
  }
  return {};
}

Status PrintLabels(const Detector& detector, SecretView text) {
  const auto start = std::chrono::steady_clock::now();
  SORDINO_ASSIGN(const SecretText labels, detector.Label(text));
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  fmt::println(R"({{"types": {}, "labels": {}, "seconds": {}}})", detector.types(), PeekAll(labels),
               time.count());
  return {};
}

Status Run(const std::string& name, const std::string& mode) {
  SORDINO_ASSIGN(const ModelSource source, ModelSource::Open(name));
  std::unique_ptr<Device> device = NewCpuDevice(AvailableCores());
  if (mode == "labels") {
    SORDINO_ASSIGN(const auto detector, LoadNameModel(source, std::move(device)));
    return ForEachText([&](SecretView text) { return PrintLabels(*detector, text); });
  }
  const WeightFormat format = mode == "f32" ? WeightFormat::kF32 : WeightFormat::kInt8;
  SORDINO_ASSIGN(const auto model, bert::Model::Load(source, format, std::move(device)));
  return ForEachText([&](SecretView text) -> Status {
    const bert::Pieces pieces = model.word_pieces.Encode(text);
    if (mode == "pieces") {
      fmt::println("{}", PeekAll(pieces.ids));
    } else {
      fmt::println("{}", PeekAll(model.classifier->Logits(pieces)));
    }
    return {};
  });
}

}  // namespace
}  // namespace sordino

int main(int argc, char** argv) {
  const sordino::Status status =
      argc == 3 ? sordino::Run(argv[1], argv[2])
                : sordino::Fail("usage: sordino_name_model_probe MODEL pieces|f32|int8|labels");
  if (!status.ok()) fmt::println(stderr, "{}", status.error().message);
  return status.ok() ? 0 : 1;
}
