// The routes of the operator's port.
#pragma once

#include "server/http.h"
#include "server/keys.h"
#include "server/metrics.h"
#include "server/served_model.h"

namespace sordino {

// They ask for no key, and refuse what a page of another site makes a browser send. The arguments
// must outlive the handler.
HttpHandler AdminRoutes(const Keyring& keyring, const ServedModel& model, const Metrics& metrics);

}  // namespace sordino
