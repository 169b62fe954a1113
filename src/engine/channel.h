// The way from the engine's thread to a request's caller.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>

#include "engine/generation.h"

namespace sordino {

// Thread-safe.
class Channel {
 public:
  // The caller's end. There is one.
  static std::unique_ptr<Generation> Listen(std::shared_ptr<Channel> channel);

  // Before the first step.
  void SetSources(std::vector<Source> sources, size_t repaired_tokens = 0) {
    sources_ = std::move(sources);
    repaired_tokens_ = repaired_tokens;
  }
  void Send(Step step);

  // Whether the caller's end is gone.
  bool is_cancelled() const { return is_cancelled_; }

 private:
  class Listener;

  std::mutex mutex_;
  std::condition_variable sent_;
  std::deque<Step> steps_;
  std::vector<Source> sources_;
  size_t repaired_tokens_ = 0;
  std::atomic<bool> is_cancelled_ = false;
};

}  // namespace sordino
