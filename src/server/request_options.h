// The members of a completion's body that say how tokens are chosen, and where they are cached.
#pragma once

#include "engine/request.h"
#include "server/caller.h"
#include "server/fields.h"
#include "server/reply_options.h"
#include "server/served_model.h"

namespace sordino {

// All of a request but its prompt, length and constraint. Reveals: the options.
ApiResult<Request> ReadRequestOptions(const Fields& body, Api api, const Caller& caller,
                                      const ServedModel& model);

}  // namespace sordino
