// One request to /v1/chat/completions or /v1/completions, from its body to its last byte.
#pragma once

#include "server/completion_request.h"
#include "server/http.h"
#include "server/metrics.h"
#include "server/served_model.h"

namespace sordino {

// Whatever is wrong with the request is an error here, before any event of a stream. The engine's
// work ends when the client goes, or its key is revoked.
//
// Reveals: what ReadCompletionRequest, Engine::Submit, ReplyText and ReplyWriter do.
ApiResult<HttpResponse> Complete(HttpRequest& http, Api api, std::shared_ptr<const Caller> caller,
                                 const ServedModel& model, Metrics& metrics);

}  // namespace sordino
