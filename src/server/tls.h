// The server's certificate.
#pragma once

#include <openssl/types.h>

#include <filesystem>

#include "base/result.h"

namespace sordino {

// Loads a certificate chain and its unencrypted key, both PEM, and asks for TLS 1.2 or later.
Status UseCertificate(SSL_CTX& context, const std::filesystem::path& cert,
                      const std::filesystem::path& key);

}  // namespace sordino
