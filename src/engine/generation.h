// A running request, as its caller sees it.
#pragma once

#include <chrono>
#include <optional>
#include <vector>

#include "engine/request.h"

namespace sordino {

// For one thread at a time. Destroying it cancels the request and frees what it holds.
class Generation {
 public:
  virtual ~Generation() = default;

  // The next step, or nothing if `timeout` passes first. No step follows one that has a `finish`.
  virtual std::optional<Step> Next(std::chrono::milliseconds timeout) = 0;

  // One for each prompt token. Known once Next has returned a step.
  virtual const std::vector<Source>& sources() const = 0;
  // How many of the tokens that are kShared were computed again too. Which they were is secret.
  virtual size_t repaired_tokens() const { return 0; }
};

}  // namespace sordino
