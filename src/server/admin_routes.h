// The operator's routes.
#pragma once

#include "server/http.h"
#include "server/service.h"

namespace sordino {

// `service` must outlive each handler.
HttpHandler AdminRoutes(Service& service);
// Only /metrics and /health, for a port that others may reach.
HttpHandler MetricsRoutes(Service& service);

}  // namespace sordino
