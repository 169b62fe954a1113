// One JSON request to a server that the operator names.
#pragma once

#include <chrono>
#include <string>

#include "base/result.h"

namespace sordino {

struct JsonCall {
  std::string url;
  std::chrono::milliseconds timeout;
  std::string ca_bundle = {};
  std::string key = {};   // A bearer key, if not empty.
  std::string body = {};  // It is a GET if this is empty.
};

// Returns the body of a 200. The request goes to that address alone: no proxy is used, and no
// redirect followed. An error starts with `server`, and quotes neither body.
Result<std::string> CallJson(std::string_view server, const JsonCall& call);

}  // namespace sordino
