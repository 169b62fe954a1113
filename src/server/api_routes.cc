#include "server/api_routes.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ctime>

#include "server/completion.h"
#include "server/quote.h"
#include "server/tokenize.h"

namespace sordino {

extern const std::string_view kOpenApi;

namespace {

using Answer = ApiResult<HttpResponse>;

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

Route HealthRoute() {
  return {"GET", "/health", [](HttpRequest&, std::string_view) {
            return HttpResponse{.body = R"({"status":"ok"})"};
          }};
}

HttpResponse Attestation(const Service& service) {
  const auto digests = service.model().file_digests();
  if (!digests.ok()) return ErrorResponse({500, digests.error().message});
  std::string listing;  // As sha256sum prints it.
  std::vector<std::string> members;
  for (const auto& [name, digest] : *digests) {
    listing += fmt::format("{}  {}\n", digest, name);
    members.push_back(fmt::format(R"({}:"{}")", QuoteJson(name), digest));
  }
  const std::string config = service.config_digest();
  return {.body = fmt::format(R"({{"model_sha256":"{}","files":{{{}}},"config_sha256":{}}})",
                              ToHex(HashKey(listing)), fmt::join(members, ","),
                              config.empty() ? "null" : QuoteJson(config))};
}

HttpHandler ApiRoutes(Service& service) {
  const auto keyed = [&](const std::function<Answer(std::string_view)>& answer) {
    return [&service, answer](HttpRequest& request, std::string_view rest) -> Answer {
      SORDINO_TRY(service.tenants.Authenticate(request));
      return answer(rest);
    };
  };
  // These count against quotas.
  const auto admitted = [&](decltype(Tokenize)* answer) {
    return [&service, answer](HttpRequest& request, std::string_view) -> Answer {
      SORDINO_ASSIGN(const auto caller, service.tenants.Admit(request));
      return answer(request, service.model());
    };
  };
  const auto complete = [&](Api api) {
    return [&service, api](HttpRequest& request, std::string_view) -> Answer {
      SORDINO_ASSIGN(auto caller, service.tenants.Admit(request));
      return Complete(request, api, std::move(caller), service.model(), service.metrics);
    };
  };
  const std::time_t start = std::time(nullptr);
  std::vector<Route> routes = {
      {"POST", "/v1/chat/completions", complete(Api::kChat)},
      {"POST", "/v1/completions", complete(Api::kText)},
      {"GET", "/v1/models", keyed([&, start](auto) { return ListModels(service.model(), start); })},
      {"GET", "/v1/models/*",
       keyed([&, start](auto name) { return GetModel(service.model(), name, start); })},
      {"POST", "/tokenize", admitted(Tokenize)},
      {"POST", "/detokenize", admitted(Detokenize)},
      {"GET", "/attestation", keyed([&](auto) { return Attestation(service); })},
      {"GET", "/openapi.json",
       [](HttpRequest&, auto) { return HttpResponse{.body = std::string(kOpenApi)}; }},
      HealthRoute(),
  };
  return [routes = std::move(routes)](HttpRequest& request) { return Dispatch(routes, request); };
}

}  // namespace sordino
