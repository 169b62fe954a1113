// Usage: sordino_tokenizer_probe TOKENIZER_JSON
//
// Prints a line about the tokenizer, then answers each JSON line of stdin with one. A request has a
// "text", and may have a "cpu_class", "literal" byte ranges, and "seconds" to time the encoder for.
#include <malloc.h>

#include <algorithm>
#include <ctime>
#include <fstream>
#include <iostream>
#include <limits>
#include <nlohmann/json.hpp>

#include "base/cpu.h"
#include "base/files.h"
#include "tokenizer/pipeline_encoder.h"

namespace sordino {
namespace {

using nlohmann::json;

double CpuSeconds() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) * 1e-9;
}

json Numbers(const std::vector<Secret<uint32_t>>& secrets) {
  json numbers = json::array();
  // The probe is given no tenant's text.
  for (const auto secret : secrets) numbers.push_back(Declassify(secret, Reveal::kOutput));
  return numbers;
}

// A field of /proc/self/status, in bytes.
size_t StatusBytes(std::string_view field) {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word && word != field;) continue;
  size_t kibibytes = 0;
  status >> kibibytes;
  return kibibytes << 10;
}

size_t PeakBytes(const Encoder& encoder, SecretView text) {
  malloc_trim(0);
  std::ofstream("/proc/self/clear_refs") << 5;  // Resets the peak.
  const size_t before = StatusBytes("VmRSS:");
  encoder.Encode(text);
  return std::max(StatusBytes("VmHWM:"), before) - before;
}

double FastestEncoding(const Encoder& encoder, SecretView text, double seconds) {
  double fastest = std::numeric_limits<double>::max();
  const double end = CpuSeconds() + seconds;
  while (CpuSeconds() < end) {
    const double start = CpuSeconds();
    encoder.Encode(text);
    fastest = std::min(fastest, CpuSeconds() - start);
  }
  return fastest;
}

json Answer(const PipelineEncoder& encoder, const json& request) {
  UseCpuClass(0);
  for (const int64_t cpu_class : CpuClasses()) {
    if (request.value("cpu_class", "") == CpuClassName(cpu_class)) UseCpuClass(cpu_class);
  }
  const SecretText text = Classify(request.at("text").get<std::string>());
  if (request.contains("seconds")) {
    return {{"peak_bytes", PeakBytes(encoder, text)},
            {"seconds", FastestEncoding(encoder, text, request["seconds"])}};
  }
  SecretText literal(text.size());
  for (const json& range : request.value("literal", json::array())) {
    for (size_t i = range.at(0); i < range.at(1); ++i) literal.at(i) = 1;
  }
  Encoding encoding = encoder.EncodeWithOffsets(text, literal);
  json answer = {{"ids", Numbers(encoding.tokens)},
                 {"begins", Numbers(encoding.begins)},
                 {"ends", Numbers(encoding.ends)}};
  encoder.AddSpecialTokens(encoding.tokens);
  answer["with_special_tokens"] = Numbers(encoding.tokens);
  return answer;
}

Status Run(const char* path) {
  SORDINO_ASSIGN(const json file, ReadJsonFile(path));
  const double parsed = CpuSeconds();
  SORDINO_ASSIGN(auto definition, tokenizer::ReadEncoderDefinition(file));
  SORDINO_ASSIGN(const auto encoder, PipelineEncoder::Compile(std::move(definition), {}));
  json about = {{"table_bytes", encoder->table_bytes()},
                {"parse_seconds", parsed},
                {"compile_seconds", CpuSeconds() - parsed}};
  for (const int64_t cpu_class : CpuClasses()) about["cpu_classes"] += CpuClassName(cpu_class);
  std::cout << about << '\n';
  for (std::string line; std::getline(std::cin, line);) {
    std::cout << Answer(*encoder, json::parse(line)) << '\n';
  }
  return {};
}

}  // namespace
}  // namespace sordino

int main(int argc, char** argv) {
  const sordino::Status status =
      argc == 2 ? sordino::Run(argv[1]) : sordino::Fail("expected the path of a tokenizer.json");
  if (!status.ok()) std::cerr << status.error().message << '\n';
  return status.ok() ? 0 : 1;
}
