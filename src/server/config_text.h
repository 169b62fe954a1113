// Changes to a configuration's text that leave its comments, layout and line endings alone.
#pragma once

#include <cstddef>
#include <string>

#include "server/config.h"

namespace sordino {

// Each takes a text that ParseConfig accepts. `tenant` and `key` index its Config.
std::string WithTenant(std::string text, const std::string& name, const KeyHash& hash);
std::string WithShare(std::string text, size_t tenant, Share share);
std::string WithKey(std::string text, size_t tenant, const KeyHash& hash);
std::string WithoutKey(std::string text, size_t tenant, size_t key);

}  // namespace sordino
