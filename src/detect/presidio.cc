#include "detect/presidio.h"

#include <curl/curl.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "hub/settings.h"

namespace sordino::detect {
namespace {

constexpr size_t kMaxAnswerBytes = 64 << 20;

template <typename T>
using CurlPointer = std::unique_ptr<T, void (*)(T*)>;

size_t Append(const char* bytes, size_t /*one*/, size_t size, std::string* answer) {
  if (answer->size() + size > kMaxAnswerBytes) return CURL_WRITEFUNC_ERROR;
  answer->append(bytes, size);
  return size;
}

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
    SORDINO_ASSIGN(const std::string answer,
                   Post(nlohmann::json{{"text", text}, {"language", "en"}}.dump()));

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

  Result<std::string> Post(const std::string& body) const {
    const CurlPointer<curl_slist> headers(
        curl_slist_append(curl_slist_append(nullptr, "Content-Type: application/json"), "Expect:"),
        curl_slist_free_all);
    const CurlPointer<CURL> curl(curl_easy_init(), curl_easy_cleanup);
    if (!curl) return Fail("cannot start a request to Presidio");
    const auto set = [&](CURLoption option, auto value) {
      curl_easy_setopt(curl.get(), option, value);
    };
    std::string answer;
    set(CURLOPT_URL, url_.c_str());
    set(CURLOPT_PROXY, "");  // The text goes to that address alone. Nor is a redirect followed.
    set(CURLOPT_HTTPHEADER, headers.get());
    set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body.size()));
    set(CURLOPT_POSTFIELDS, body.data());
    set(CURLOPT_TIMEOUT_MS, long{timeout_.count()});
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_QUICK_EXIT, 1L);  // Or a silent name server would outlast the time-out.
    set(CURLOPT_WRITEFUNCTION, &Append);
    set(CURLOPT_WRITEDATA, &answer);
    if (!ca_bundle_.empty()) set(CURLOPT_CAINFO, ca_bundle_.c_str());

    const CURLcode code = curl_easy_perform(curl.get());
    if (code == CURLE_OPERATION_TIMEDOUT) {
      return Fail("Presidio did not answer within {} ms", timeout_.count());
    }
    if (code != CURLE_OK) return Fail("cannot ask Presidio: {}", curl_easy_strerror(code));
    long status = 0;
    curl_easy_getinfo(curl.get(), CURLINFO_RESPONSE_CODE, &status);
    // Its message may quote the text.
    if (status != 200) return Fail("Presidio answered with status {}", status);
    return answer;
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
  const CurlPointer<CURLU> parsed(curl_url(), curl_url_cleanup);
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
