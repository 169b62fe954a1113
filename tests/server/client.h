// An HTTP client, for a server that the test itself runs on loopback.
#pragma once

#include <chrono>
#include <string>
#include <vector>

namespace sordino {

struct Call {
  std::string method;
  std::string url;
  std::string body = {};
  std::vector<std::string> headers = {};
  std::string trusted_cert = {};
  // The client then hangs up, and the answer has what had arrived.
  std::chrono::milliseconds patience = std::chrono::seconds(20);
};

struct Answer {
  long status = 0;
  std::string content_type;
  std::string body;
  int64_t retry_seconds = 0;
};

Answer Send(const Call& call);

// What follows "data: " in each event of a stream.
std::vector<std::string> Events(const std::string& body);

}  // namespace sordino
