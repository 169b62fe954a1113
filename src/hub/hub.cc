#include "hub/hub.h"

#include <nlohmann/json.hpp>
#include <set>

#include "base/files.h"
#include "hub/names.h"
#include "hub/repository.h"

namespace sordino {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kWeights = "model.safetensors";
constexpr std::string_view kIndex = "model.safetensors.index.json";

Result<std::set<std::string>> ReadShardNames(const fs::path& index_path) {
  SORDINO_ASSIGN(const nlohmann::json index, ReadJsonFile(index_path));
  const auto map = index.find("weight_map");
  if (map == index.end() || !map->is_object() || map->empty()) {
    return Fail("{} has no weight_map", index_path.string());
  }
  std::set<std::string> shards;
  for (const nlohmann::json& shard : *map) {
    if (!shard.is_string() || !hub::StaysInFolder(shard.get_ref<const std::string&>())) {
      return Fail("{} names a shard that is not a file in its folder", index_path.string());
    }
    shards.insert(shard.get<std::string>());
  }
  return shards;
}

}  // namespace

ModelSource::ModelSource(std::string name, fs::path folder,
                         std::shared_ptr<const hub::Repository> repository)
    : name_(std::move(name)), folder_(std::move(folder)), repository_(std::move(repository)) {}

Result<ModelSource> ModelSource::Open(const std::string& name_or_folder,
                                      const HubOptions& options) {
  std::error_code error;
  const fs::file_status status = fs::status(name_or_folder, error);
  if (fs::is_directory(status)) return ModelSource(name_or_folder, name_or_folder, nullptr);
  if (fs::exists(status)) {
    return Fail("{:?} is a file; give the model's folder or its name", name_or_folder);
  }
  if (!hub::IsRepositoryName(name_or_folder)) {
    return Fail("cannot open the model folder {:?}: {}", name_or_folder, error.message());
  }

  const std::string revision = options.revision.empty() ? HubOptions().revision : options.revision;
  if (!hub::StaysInFolder(revision)) return Fail("{:?} is not a valid revision", revision);
  SORDINO_ASSIGN(hub::Settings settings, hub::ReadSettings());
  settings.offline |= options.offline;
  SORDINO_ASSIGN(hub::Repository repository,
                 hub::Repository::Open(std::move(settings), name_or_folder, revision));
  const auto shared = std::make_shared<const hub::Repository>(std::move(repository));
  return ModelSource(name_or_folder, shared->snapshot(), shared);
}

Result<bool> ModelSource::Obtain(std::string_view file, bool is_optional) const {
  if (!hub::StaysInFolder(file)) return Fail("{:?} is not a file within {}", file, name_);
  if (hub::IsFile(folder_ / file)) return true;
  return repository_ ? repository_->Fetch(file, is_optional) : false;
}

Result<fs::path> ModelSource::Fetch(std::string_view file) const {
  SORDINO_ASSIGN(const bool exists, Obtain(file, /*is_optional=*/false));
  if (!exists) return Fail("{} has no {}", name_, file);
  return folder_ / file;
}

Result<std::optional<fs::path>> ModelSource::FetchOptional(std::string_view file) const {
  SORDINO_ASSIGN(const bool exists, Obtain(file, /*is_optional=*/true));
  if (!exists) return std::nullopt;
  return folder_ / file;
}

Result<std::vector<fs::path>> ModelSource::FetchWeights() const {
  // An index that is already here saves asking for the single file.
  if (hub::IsFile(folder_ / kWeights) || !hub::IsFile(folder_ / kIndex)) {
    SORDINO_ASSIGN(const bool is_single, Obtain(kWeights, /*is_optional=*/false));
    if (is_single) return std::vector{folder_ / kWeights};
  }
  SORDINO_ASSIGN(const bool is_sharded, Obtain(kIndex, /*is_optional=*/false));
  if (!is_sharded) {
    return Fail("{} has no safetensors weights: neither {} nor {}", name_, kWeights, kIndex);
  }
  SORDINO_ASSIGN(const std::set<std::string> names, ReadShardNames(folder_ / kIndex));
  std::vector<fs::path> shards;
  for (const std::string& name : names) {
    SORDINO_ASSIGN(shards.emplace_back(), Fetch(name));
  }
  return shards;
}

}  // namespace sordino
