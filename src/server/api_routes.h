// The routes of the port that tenants call.
#pragma once

#include "server/http.h"
#include "server/service.h"

namespace sordino {

// `service` must outlive the handler.
HttpHandler ApiRoutes(Service& service);

// It needs no key.
Route HealthRoute();
// The digests of the model's files and of the configuration.
HttpResponse Attestation(const Service& service);

}  // namespace sordino
