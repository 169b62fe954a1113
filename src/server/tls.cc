#include "server/tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <string>
#include <system_error>

namespace sordino {
namespace {

// The first of OpenSSL's errors is the cause; the rest are its consequences.
std::string TakeCause() {
  const auto error = ERR_get_error();
  ERR_clear_error();
  if (ERR_SYSTEM_ERROR(error)) return std::generic_category().message(ERR_GET_REASON(error));
  const char* reason = ERR_reason_error_string(error);
  return reason != nullptr ? reason : "not a PEM file";
}

}  // namespace

Status UseCertificate(SSL_CTX& context, const std::filesystem::path& cert,
                      const std::filesystem::path& key) {
  ERR_clear_error();
  SSL_CTX_set_min_proto_version(&context, TLS1_2_VERSION);
  SSL_CTX_set_options(&context, SSL_OP_NO_COMPRESSION);
  // OpenSSL would otherwise ask for a pass phrase at the terminal.
  SSL_CTX_set_default_passwd_cb(&context, [](char*, int, int, void*) { return -1; });
  if (SSL_CTX_use_certificate_chain_file(&context, cert.c_str()) != 1) {
    return Fail("cannot use the TLS certificate {}: {}", cert.string(), TakeCause());
  }
  if (SSL_CTX_use_PrivateKey_file(&context, key.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(&context) != 1) {
    return Fail("cannot use the TLS key {}: {}", key.string(), TakeCause());
  }
  return {};
}

}  // namespace sordino
