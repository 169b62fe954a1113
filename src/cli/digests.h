#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "base/result.h"

namespace sordino {

// Each file's SHA-256 in hex, by its name.
Result<std::map<std::string, std::string>> DigestFiles(
    const std::vector<std::filesystem::path>& files);

}  // namespace sordino
