// What a client may ask of the server. docs/http.md states each of these.
#pragma once

#include <cstddef>

namespace sordino {

constexpr size_t kMaxBodyBytes = size_t{8} << 20;
constexpr size_t kMaxChoices = 1024;      // Prompts times `n`.
constexpr size_t kMaxLogprobs = 500'000;  // Of a batch that is not streamed.
constexpr size_t kMaxTools = 1024;
constexpr size_t kMaxSchemaBytes = size_t{64} << 10;
constexpr size_t kMaxSaltBytes = size_t{16} << 10;
constexpr size_t kMaxCustomerBytes = 256;
constexpr size_t kMaxStops = 16;
constexpr size_t kMaxStopBytes = 256;
constexpr size_t kMaxDocumentIdBytes = 256;
constexpr size_t kMaxTokenizeBytes = size_t{1} << 20;
constexpr size_t kMaxDetokenizeTokens = size_t{1} << 17;

// Each has a thread.
constexpr size_t kMaxConnections = 2048;
constexpr size_t kMaxAdminConnections = 64;
// The most that an operator may let run at once, so that there are always connections to spare.
constexpr size_t kMaxRequests = 1536;
// For each read from a client and each write to it, and for a whole request to arrive.
constexpr int kSocketTimeoutSeconds = 30;
constexpr int kRequestTimeoutSeconds = 90;

}  // namespace sordino
