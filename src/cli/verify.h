// `sordino verify`: can the host read a request from its addresses, on this binary and CPU?
#pragma once

#include <string>

#include "hub/hub.h"

namespace sordino {

struct VerifyOptions {
  std::string model;
  std::string report;  // A path, or empty.
  HubOptions hub;
};

// Gives the exit status: 0 for no leak, 1 for a leak, and 2 when it cannot tell.
int RunVerify(const VerifyOptions& options);

}  // namespace sordino
