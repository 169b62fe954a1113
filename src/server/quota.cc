#include "server/quota.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace sordino {
namespace {

ApiError TooMany(std::string message, double seconds) {
  return {429,
          std::move(message),
          "rate_limit_exceeded",
          {},
          std::max(1, static_cast<int>(std::ceil(seconds)))};
}

// Until one more fits. Zero is no limit.
double SecondsToWait(double owed, size_t per_minute) {
  const auto limit = static_cast<double>(per_minute);
  return per_minute == 0 ? 0 : (owed + 1 - limit) * 60 / limit;
}

}  // namespace

void Quota::Refill(const Policy& policy, Time now) {
  const std::chrono::duration<double, std::ratio<60>> minutes = now - std::exchange(refilled_, now);
  const auto refill = [&](double& owed, size_t per_minute) {
    owed = per_minute == 0
               ? 0
               : std::max(0.0, owed - minutes.count() * static_cast<double>(per_minute));
  };
  refill(requests_owed_, policy.requests_per_minute);
  refill(tokens_owed_, policy.tokens_per_minute);
}

ApiStatus Quota::Enter(const Policy& policy, Time now) {
  Refill(policy, now);
  if (const double wait = SecondsToWait(tokens_owed_, policy.tokens_per_minute); wait > 0) {
    return TooMany(fmt::format("this tenant may use {} tokens a minute", policy.tokens_per_minute),
                   wait);
  }
  if (const double wait = SecondsToWait(requests_owed_, policy.requests_per_minute); wait > 0) {
    return TooMany(
        fmt::format("this tenant may send {} requests a minute", policy.requests_per_minute), wait);
  }
  if (policy.max_concurrent != 0 && running_ >= policy.max_concurrent) {
    return TooMany(fmt::format("this tenant may have {} requests at once", policy.max_concurrent),
                   1);
  }
  ++running_;
  ++requests_owed_;
  return kAccepted;
}

bool Quota::IsSettled(const Policy& policy, Time now) {
  Refill(policy, now);
  return running_ == 0 && requests_owed_ == 0 && tokens_owed_ == 0;
}

}  // namespace sordino
