#include "cli/digests.h"

#include <openssl/evp.h>

#include <fstream>
#include <memory>

#include "server/keys.h"

namespace sordino {

Result<std::map<std::string, std::string>> DigestFiles(
    const std::vector<std::filesystem::path>& files) {
  std::map<std::string, std::string> digests;
  std::vector<char> buffer(1 << 20);
  for (const std::filesystem::path& path : files) {
    const std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> state(EVP_MD_CTX_new(),
                                                                   EVP_MD_CTX_free);
    Check(EVP_DigestInit(state.get(), EVP_sha256()) == 1);
    std::ifstream file(path, std::ios::binary);
    while (file) {
      file.read(buffer.data(), static_cast<std::streamsize>(buffer.size()));
      EVP_DigestUpdate(state.get(), buffer.data(), file.gcount());
    }
    if (!file.eof()) return Fail("cannot read the model's {}", path.filename().string());
    KeyHash digest;
    EVP_DigestFinal(state.get(), digest.data(), nullptr);
    digests[path.filename()] = ToHex(digest);
  }
  return digests;
}

}  // namespace sordino
