// What a client may ask of the server. docs/http.md states each of these.
#pragma once

#include <cstddef>

namespace sordino {

constexpr size_t kMaxBodyBytes = size_t{8} << 20;
constexpr size_t kMaxStops = 16;
constexpr size_t kMaxStopBytes = 256;
constexpr size_t kMaxDocumentIdBytes = 256;
constexpr size_t kMaxTokenizeBytes = size_t{1} << 20;
constexpr size_t kMaxDetokenizeTokens = size_t{1} << 17;

// Each has a thread. Further ones wait their turn.
constexpr size_t kMaxConnections = 256;
constexpr size_t kMaxAdminConnections = 16;
// For each read from a client, and each write to it.
constexpr int kSocketTimeoutSeconds = 30;

}  // namespace sordino
