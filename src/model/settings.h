// Typed reads from one object of a model's JSON files.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "base/result.h"

namespace sordino {

// Reads never fail. The first bad value is kept for status(), and a stand-in returned, so that a
// description can be read straight through and checked once. A null counts as absent.
class Settings {
 public:
  explicit Settings(nlohmann::json object) : object_(std::move(object)) {
    if (!object_.is_object()) Refuse(Fail("expected a JSON object"));
  }

  bool Has(const std::string& key) const {
    return object_.contains(key) && !object_[key].is_null();
  }

  // The key is required unless it has a fallback.
  template <typename T>
  T Get(const std::string& key, const std::optional<T>& fallback = std::nullopt) {
    if (!Has(key)) {
      if (!fallback) Refuse(Fail("\"{}\" is missing", key));
      return fallback.value_or(T{});
    }
    try {
      return object_[key].get<T>();
    } catch (const nlohmann::json::type_error&) {
      Refuse(Fail("\"{}\" has the wrong type", key));
      return fallback.value_or(T{});
    }
  }

  // A number above zero.
  double Positive(const std::string& key, std::optional<double> fallback = std::nullopt) {
    const auto value = Get<double>(key, fallback);
    if (value > 0) return value;
    Refuse(Fail("\"{}\" must be above zero", key));
    return 1;
  }

  // A whole number from 1 to 2^24.
  size_t Count(const std::string& key, std::optional<size_t> fallback = std::nullopt) {
    const double value = Positive(key, fallback);
    if (value <= 1 << 24 && value == std::floor(value)) return static_cast<size_t>(value);
    Refuse(Fail("\"{}\" must be a whole number up to 2^24", key));
    return 1;
  }

  void Refuse(Status status) {
    if (status_.ok()) status_ = std::move(status);
  }
  const Status& status() const { return status_; }

 private:
  nlohmann::json object_;
  Status status_;
};

}  // namespace sordino
