// A download's progress on stderr: a bar on a terminal, and an occasional line elsewhere.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

namespace indicators {
class ProgressBar;
}

namespace sordino::hub {

// Small files that arrive quickly show nothing.
class Progress {
 public:
  Progress(std::string label, std::optional<uint64_t> total_bytes);
  ~Progress();

  void Update(uint64_t bytes);

 private:
  void Show(uint64_t bytes);

  std::string label_;
  std::optional<uint64_t> total_bytes_;
  std::unique_ptr<indicators::ProgressBar> bar_;  // Null unless stderr is a terminal.
  std::chrono::steady_clock::time_point next_show_;
  bool was_shown_ = false;
};

// Such as "269.1 MB".
std::string FormatBytes(uint64_t bytes);

}  // namespace sordino::hub
