// Keeps a running server in step with its configuration file and its published files.
#pragma once

#include <map>
#include <mutex>

#include "cli/published_files.h"
#include "cli/serve.h"

namespace sordino {

// What fails to load is logged, and what was loaded before stays. Its arguments must outlive it.
// Thread-safe.
class Reloader {
 public:
  // Tells one content of a file from another, without reading it.
  static std::string StampOf(const std::optional<std::filesystem::path>& file);

  // `stamp` is from before `config` was read.
  Reloader(const ServeOptions& options, Config config, std::string stamp, const Runtime& runtime,
           Server& server)
      : options_(options),
        model_(runtime.Served()),
        server_(server),
        config_(std::move(config)),
        stamp_(std::move(stamp)) {}

  // Publishes these, and withdraws those that it published before and are gone.
  Status Publish(const std::vector<PublishedFile>& files);

  void ReloadConfigIfChanged();
  void ReloadAll();

 private:
  Status ReloadConfig();

  const ServeOptions& options_;
  ServedModel model_;
  Server& server_;
  std::mutex config_mutex_;
  Config config_;
  std::string stamp_;
  std::mutex files_mutex_;
  std::vector<std::string> published_;
};

}  // namespace sordino
