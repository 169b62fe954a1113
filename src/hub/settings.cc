#include "hub/settings.h"

#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <initializer_list>

#include "base/files.h"

namespace sordino::hub {
namespace {

namespace fs = std::filesystem;

// The first of these variables that is set and not empty.
std::string Variable(std::initializer_list<const char*> names, std::string fallback = "") {
  for (const char* name : names) {
    if (const char* value = std::getenv(name); value && *value) return value;
  }
  return fallback;
}

fs::path PathVariable(std::initializer_list<const char*> names, const fs::path& fallback) {
  std::string path = Variable(names, fallback);
  if (path != "~" && !path.starts_with("~/")) return path;
  const passwd* user = getpwuid(getuid());
  return Variable({"HOME"}, user ? user->pw_dir : ".") + path.substr(1);
}

bool IsTrue(std::string value) {
  for (char& c : value) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return value == "1" || value == "on" || value == "yes" || value == "true";
}

std::chrono::seconds TimeoutVariable(const char* name) {
  constexpr long kDefault = 10;
  constexpr long kLongest = 3600;
  const long seconds = std::strtol(Variable({name}).c_str(), nullptr, 10);
  return std::chrono::seconds(seconds > 0 ? std::min(seconds, kLongest) : kDefault);
}

std::string ReadToken(const fs::path& home) {
  std::string token = Variable({"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"});
  if (token.empty()) {
    if (const auto file = ReadFile(PathVariable({"HF_TOKEN_PATH"}, home / "token")); file.ok()) {
      token = *file;
    }
  }
  // It goes into a header, which a line break would end.
  std::erase_if(token, [](unsigned char c) { return c <= ' '; });
  return token;
}

}  // namespace

Result<Settings> ReadSettings() {
  const fs::path home =
      PathVariable({"HF_HOME"}, PathVariable({"XDG_CACHE_HOME"}, "~/.cache") / "huggingface");
  Settings settings{
      .cache = PathVariable({"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"}, home / "hub"),
      .endpoint = Variable({"HF_ENDPOINT"}, "https://huggingface.co"),
      .token = ReadToken(home),
      .ca_bundle = Variable({"SSL_CERT_FILE", "CURL_CA_BUNDLE"}),
      .offline = IsTrue(Variable({"HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"})),
      .metadata_timeout = TimeoutVariable("HF_HUB_ETAG_TIMEOUT"),
      .stall_timeout = TimeoutVariable("HF_HUB_DOWNLOAD_TIMEOUT"),
  };
  while (settings.endpoint.ends_with('/')) settings.endpoint.pop_back();
  if (!settings.endpoint.starts_with("https://") && !settings.endpoint.starts_with("http://")) {
    return Fail("HF_ENDPOINT must begin with https:// or http://");
  }
  return settings;
}

}  // namespace sordino::hub
