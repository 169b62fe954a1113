#include "server/api_routes.h"

#include <fmt/ranges.h>
#include <strings.h>

#include <algorithm>
#include <ctime>

#include "server/completion.h"
#include "server/quote.h"
#include "server/tokenize.h"

namespace sordino {
namespace {

using Answer = ApiResult<HttpResponse>;

ApiResult<TenantId> Authenticate(const Keyring& keyring, HttpRequest& request) {
  constexpr std::string_view kScheme = "Bearer ";
  const std::string header = request.Header("Authorization");
  std::string_view key;
  if (strncasecmp(header.c_str(), kScheme.data(), kScheme.size()) == 0) {
    key = std::string_view(header).substr(kScheme.size());
    while (key.starts_with(' ')) key.remove_prefix(1);
  }
  const std::optional<TenantId> tenant = keyring.Authenticate(key);
  if (!tenant) {
    return ApiError{401,
                    key.empty() ? "send a key, as 'Authorization: Bearer KEY'" : "the key is wrong",
                    "invalid_api_key"};
  }
  request.Note("tenant=" + keyring.tenant(*tenant).name);
  return *tenant;
}

std::string ModelJson(const ServedModel& model, std::string_view name, std::time_t created) {
  return fmt::format(
      R"({{"id":{},"object":"model","created":{},"owned_by":"sordino","max_model_len":{}}})",
      QuoteJson(name), created, model.engine.max_context());
}

Answer ListModels(const ServedModel& model, std::time_t created) {
  std::vector<std::string> entries;
  entries.reserve(model.names.size());
  for (const std::string& name : model.names) entries.push_back(ModelJson(model, name, created));
  return HttpResponse{
      .body = fmt::format(R"({{"object":"list","data":[{}]}})", fmt::join(entries, ","))};
}

Answer GetModel(const ServedModel& model, std::string_view name, std::time_t created) {
  if (std::ranges::find(model.names, name) == model.names.end()) return UnknownModel();
  return HttpResponse{.body = ModelJson(model, name, created)};
}

}  // namespace

HttpHandler ApiRoutes(const Keyring& keyring, const ServedModel& model, Metrics& metrics) {
  struct Call {
    HttpRequest& request;
    std::string_view rest;
    TenantId tenant;
  };
  const auto keyed = [&](const std::function<Answer(const Call&)>& answer) {
    return [&keyring, answer](HttpRequest& request, std::string_view rest) -> Answer {
      SORDINO_ASSIGN(const TenantId tenant, Authenticate(keyring, request));
      return answer({request, rest, tenant});
    };
  };
  const auto complete = [&](Api api) {
    return keyed([&keyring, &model, &metrics, api](const Call& call) {
      return Complete(call.request, api, keyring.CallerOf(call.tenant), model, metrics);
    });
  };
  const std::time_t start = std::time(nullptr);
  std::vector<Route> routes = {
      {"POST", "/v1/chat/completions", complete(Api::kChat)},
      {"POST", "/v1/completions", complete(Api::kText)},
      {"GET", "/v1/models", keyed([&, start](const Call&) { return ListModels(model, start); })},
      {"GET", "/v1/models/*",
       keyed([&, start](const Call& call) { return GetModel(model, call.rest, start); })},
      {"POST", "/tokenize", keyed([&](const Call& call) { return Tokenize(call.request, model); })},
      {"POST", "/detokenize",
       keyed([&](const Call& call) { return Detokenize(call.request, model); })},
      {"GET", "/health",
       [](HttpRequest&, std::string_view) { return HttpResponse{.body = R"({"status":"ok"})"}; }},
  };
  return [routes = std::move(routes)](HttpRequest& request) { return Dispatch(routes, request); };
}

}  // namespace sordino
