// A model's files, by Hugging Face name or folder.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace sordino {

namespace hub {
class Repository;
}

struct HubOptions {
  std::string revision = "main";  // A branch, a tag or a commit.
  bool offline = false;           // HF_HUB_OFFLINE also turns this on.
};

// Downloads go to huggingface_hub's cache, with their progress on stderr. All files of one source
// come from one commit. Not thread-safe, but any number of processes may share the cache.
class ModelSource {
 public:
  // An existing folder wins over a name. For a name, it asks the hub which commit the revision is,
  // and falls back on the cache when the hub cannot be reached.
  static Result<ModelSource> Open(const std::string& name_or_folder,
                                  const HubOptions& options = {});

  // Returns folder() / file, whole. Refuses names that leave the folder.
  Result<std::filesystem::path> Fetch(std::string_view file) const;

  // Likewise, or nothing if the model has no such file.
  Result<std::optional<std::filesystem::path>> FetchOptional(std::string_view file) const;

  // Fetches model.safetensors, or else its index and every shard. Returns the safetensors files.
  Result<std::vector<std::filesystem::path>> FetchWeights() const;

  // Where the fetched files lie side by side.
  const std::filesystem::path& folder() const { return folder_; }

 private:
  ModelSource(std::string name, std::filesystem::path folder,
              std::shared_ptr<const hub::Repository> repository);

  // Whether `file` now lies in the folder.
  Result<bool> Obtain(std::string_view file, bool is_optional) const;

  std::string name_;
  std::filesystem::path folder_;
  std::shared_ptr<const hub::Repository> repository_;  // Null for a plain folder.
};

}  // namespace sordino
