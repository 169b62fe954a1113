#include "server/client.h"

#include <curl/curl.h>

#include "base/result.h"

namespace sordino {

Answer Send(const Call& call) {
  Check(call.url.starts_with("http://127.0.0.1:") || call.url.starts_with("https://127.0.0.1:"));
  Answer answer;
  CURL* curl = curl_easy_init();
  curl_slist* headers = nullptr;
  for (const std::string& header : call.headers)
    headers = curl_slist_append(headers, header.c_str());
  curl_easy_setopt(curl, CURLOPT_URL, call.url.c_str());
  curl_easy_setopt(curl, CURLOPT_PROXY, "");
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, call.method.c_str());
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
  curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, long{call.patience.count()});
  if (!call.trusted_cert.empty()) curl_easy_setopt(curl, CURLOPT_CAINFO, call.trusted_cert.c_str());
  if (!call.body.empty()) {
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE, static_cast<long>(call.body.size()));
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, call.body.data());
  }
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &answer.body);
  curl_easy_setopt(
      curl, CURLOPT_WRITEFUNCTION, +[](char* data, size_t, size_t size, void* body) {
        static_cast<std::string*>(body)->append(data, size);
        return size;
      });
  curl_easy_perform(curl);

  const char* content_type = nullptr;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &answer.status);
  curl_easy_getinfo(curl, CURLINFO_CONTENT_TYPE, &content_type);
  if (content_type) answer.content_type = content_type;
  curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &answer.retry_seconds);
  curl_easy_cleanup(curl);
  curl_slist_free_all(headers);
  return answer;
}

std::vector<std::string> Events(const std::string& body) {
  constexpr std::string_view kField = "data: ";
  std::vector<std::string> events;
  for (size_t at = 0; at < body.size();) {
    const size_t end = body.find("\n\n", at);
    Check(body.compare(at, kField.size(), kField) == 0 && end == body.find('\n', at) &&
          end != std::string::npos);
    events.push_back(body.substr(at + kField.size(), end - at - kField.size()));
    at = end + 2;
  }
  return events;
}

}  // namespace sordino
