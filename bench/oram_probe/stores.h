// The baselines that OTRO's pool is compared with.
#pragma once

#include <vector>

#include "oram/blocks.h"

namespace sordino::oram {

// No protection. Each index is appended to `trace`, unless that is null.
std::unique_ptr<BlockStore> NewPlainStore(const BlockTable& table, std::vector<uint32_t>* trace);
// Stefanov and others' tree, with its position map and stash scanned. For one thread.
std::unique_ptr<BlockStore> NewPathOram(const BlockTable& table);
// One replica, which its reader reshuffles after each epoch. For one thread.
std::unique_ptr<BlockStore> NewLoneSqrtOram(const BlockTable& table);

}  // namespace sordino::oram
