// The routes of the tenants' port.
#pragma once

#include "server/http.h"
#include "server/keys.h"
#include "server/metrics.h"
#include "server/served_model.h"

namespace sordino {

// All but /health ask for a key, before they read a body. The arguments must outlive the handler.
HttpHandler ApiRoutes(const Keyring& keyring, const ServedModel& model, Metrics& metrics);

}  // namespace sordino
