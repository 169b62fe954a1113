#include "hub/progress.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <indicators/progress_bar.hpp>
#include <iostream>

namespace sordino::hub {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
namespace option = indicators::option;

// Zero unless stderr is a terminal.
size_t TerminalColumns() {
  winsize size = {};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

}  // namespace

Progress::Progress(std::string label, std::optional<uint64_t> total_bytes)
    : label_(std::move(label)), total_bytes_(total_bytes) {
  constexpr uint64_t kLargeBytes = 10'000'000;
  next_show_ = Clock::now() + (total_bytes_ >= kLargeBytes ? 0s : 2s);

  // A bar that wraps cannot be drawn over. indicators pads each line to the width of stdout, and
  // so needs that to be a terminal too.
  constexpr size_t kBarColumns = 16;
  constexpr size_t kOtherColumns = 30;
  if (total_bytes_ > 0 && isatty(STDOUT_FILENO) != 0 &&
      TerminalColumns() >= label_.size() + kBarColumns + kOtherColumns) {
    bar_ = std::make_unique<indicators::ProgressBar>(
        option::PrefixText{label_ + " "}, option::BarWidth{kBarColumns},
        option::ShowPercentage{true}, option::Stream{std::cerr});
  }
}

Progress::~Progress() {
  if (bar_ && was_shown_ && !bar_->is_completed()) std::cerr << '\n';
}

void Progress::Update(uint64_t bytes) {
  if (Clock::now() < next_show_ && !(was_shown_ && bytes == total_bytes_)) return;
  Show(bytes);
  was_shown_ = true;
  next_show_ = Clock::now() + (bar_ ? 100ms : 10s);
}

void Progress::Show(uint64_t bytes) {
  std::string amount = FormatBytes(bytes);
  if (total_bytes_) amount += " of " + FormatBytes(*total_bytes_);
  if (!bar_) {
    std::cerr << fmt::format("Downloading {}: {}\n", label_, amount);
  } else if (!bar_->is_completed()) {
    bar_->set_option(option::PostfixText{amount});
    bar_->set_progress(100 * bytes / *total_bytes_);
  }
}

std::string FormatBytes(uint64_t bytes) {
  const auto amount = static_cast<double>(bytes);
  if (amount >= 1e9) return fmt::format("{:.2f} GB", amount / 1e9);
  if (amount >= 1e6) return fmt::format("{:.1f} MB", amount / 1e6);
  return fmt::format("{:.1f} kB", amount / 1e3);
}

}  // namespace sordino::hub
