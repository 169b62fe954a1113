#include "detect/presidio.h"

#include <curl/curl.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "hub/post.h"
#include "hub/settings.h"

namespace sordino::detect {
namespace {

// Where each character starts, and then the end: Presidio counts characters.
std::vector<size_t> CharacterOffsets(std::string_view text) {
  std::vector<size_t> offsets;
  for (size_t i = 0; i < text.size(); ++i) {
    if ((text[i] & 0xC0) != 0x80) offsets.push_back(i);
  }
  offsets.push_back(text.size());
  return offsets;
}

class Presidio final : public Detector {
 public:
  Presidio(std::string url, std::chrono::milliseconds timeout, std::string ca_bundle,
           std::vector<std::string> types)
      : url_(std::move(url)),
        timeout_(timeout),
        ca_bundle_(std::move(ca_bundle)),
        types_(std::move(types)) {}

  const std::vector<std::string>& types() const override { return types_; }

  Result<SecretText> Label(SecretView secret) const override {
    // The operator chose to send it to a program that makes no secret of it.
    const std::string text = Declassify(secret, Reveal::kExternalDetector);
    if (text.empty()) return SecretText();
    const std::string body = nlohmann::json{{"text", text}, {"language", "en"}}.dump();
    SORDINO_ASSIGN(const std::string answer,
                   CallJson("Presidio", {url_, timeout_, ca_bundle_, {}, body}));

    const Error malformed = Fail("Presidio's answer is not a list of spans of the text");
    const auto spans = nlohmann::json::parse(answer, nullptr, /*allow_exceptions=*/false);
    if (!spans.is_array()) return malformed;
    const std::vector<size_t> offsets = CharacterOffsets(text);
    std::vector<uint8_t> labels(text.size());
    for (nlohmann::json span : spans) {
      if (!span.is_object() || !span["start"].is_number_unsigned() ||
          !span["end"].is_number_unsigned() || !span["entity_type"].is_string()) {
        return malformed;
      }
      const size_t start = span["start"];
      const size_t end = span["end"];
      if (start > end || end >= offsets.size()) return malformed;
      std::replace(labels.data() + offsets[start], labels.data() + offsets[end], uint8_t{0},
                   LabelOf(span["entity_type"].get<std::string>()));
    }
    return Classify(labels);
  }

 private:
  uint8_t LabelOf(std::string_view type) const {
    const auto found = std::ranges::find(types_, type);
    return found == types_.end() ? LabelOf(kOtherType) : found - types_.begin() + 1;
  }

  std::string url_;
  std::chrono::milliseconds timeout_;
  std::string ca_bundle_;
  std::vector<std::string> types_;
};

}  // namespace

Result<std::unique_ptr<Detector>> NewPresidio(const std::string& url,
                                              std::chrono::milliseconds timeout,
                                              std::vector<std::string> types) {
  const std::unique_ptr<CURLU, void (*)(CURLU*)> parsed(curl_url(), curl_url_cleanup);
  if (!(url.starts_with("http://") || url.starts_with("https://")) ||
      curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0) != CURLUE_OK) {
    return Fail("presidio_url must be an http:// or https:// address");
  }
  if (timeout.count() <= 0) return Fail("presidio_timeout must be above zero");
  SORDINO_ASSIGN(hub::Settings settings, hub::ReadSettings());
  return std::make_unique<Presidio>(url.substr(0, url.find_last_not_of('/') + 1) + "/analyze",
                                    timeout, std::move(settings.ca_bundle), std::move(types));
}

}  // namespace sordino::detect
