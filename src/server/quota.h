// A tenant's rate and concurrency limits.
#pragma once

#include <chrono>

#include "server/api_error.h"
#include "server/config.h"

namespace sordino {

// Each rate is a bucket that holds a minute's worth. Tokens are charged as they are used, so one
// request may overdraw theirs. Not thread-safe.
class Quota {
 public:
  using Time = std::chrono::steady_clock::time_point;

  // A 429 that says when to try again, or else counts the request until Leave.
  ApiStatus Enter(const Policy& policy, Time now);
  void Leave() { --running_; }
  void Charge(size_t tokens) { tokens_owed_ += static_cast<double>(tokens); }

  size_t running() const { return running_; }
  // Whether forgetting it would change nothing.
  bool IsSettled(const Policy& policy, Time now);

 private:
  void Refill(const Policy& policy, Time now);

  size_t running_ = 0;
  double requests_owed_ = 0;
  double tokens_owed_ = 0;
  Time refilled_;
};

}  // namespace sordino
