#include "cli/reloader.h"

#include <sys/stat.h>

#include <algorithm>
#include <utility>

#include "server/log.h"
#include "server/publish.h"

namespace sordino {

std::string Reloader::StampOf(const std::optional<std::filesystem::path>& file) {
  struct stat status{};
  // An editor may leave the file missing or empty for a moment.
  if (!file || stat(file->c_str(), &status) != 0 || status.st_size == 0) return "";
  return fmt::format("{} {} {}.{}", status.st_ino, status.st_size, status.st_ctim.tv_sec,
                     status.st_ctim.tv_nsec);
}

Status Reloader::Publish(const std::vector<PublishedFile>& files) {
  const std::lock_guard lock(files_mutex_);
  for (const std::string& id : std::exchange(published_, {})) {
    if (std::ranges::count(files, id, &PublishedFile::id) == 0) model_.engine.Withdraw(id);
  }
  Status first_failure;
  for (const PublishedFile& file : files) {
    published_.push_back(file.id);
    const Status status =
        PublishText(model_.engine, model_.encoder, file.id, std::nullopt, Classify(file.text));
    if (!status.ok() && first_failure.ok()) {
      first_failure = Fail("cannot publish {}: {}", file.path.string(), status.error().message);
    }
  }
  return first_failure;
}

Status Reloader::ReloadConfig() {
  SORDINO_ASSIGN(Config config, ReadConfig(*options_.config));
  if (config.detect != config_.detect || config.NeedsNameModel() != config_.NeedsNameModel()) {
    SORDINO_ASSIGN(model_.detectors, LoadDetectorsFor(config, options_.runtime));
  }
  server_.Reload(config, model_.detectors);
  config_ = std::move(config);
  LogInfo(fmt::format("reloaded {}", options_.config->string()));
  return {};
}

void Reloader::ReloadConfigIfChanged() {
  const std::lock_guard lock(config_mutex_);
  const std::string stamp = StampOf(options_.config);
  if (stamp.empty() || std::exchange(stamp_, stamp) == stamp) return;
  if (const Status status = ReloadConfig(); !status.ok()) {
    LogWarning("the old configuration stays: " + status.error().message);
  }
}

void Reloader::ReloadAll() {
  if (options_.config) {
    const std::lock_guard lock(config_mutex_);
    stamp_ = StampOf(options_.config);
    if (const Status status = ReloadConfig(); !status.ok()) {
      LogWarning("the old configuration stays: " + status.error().message);
    }
  }
  if (options_.publish.empty()) return;
  const Result<std::vector<PublishedFile>> files =
      ReadPublishedFiles(options_.publish, /*may_be_empty=*/true);
  const Status status = files.ok() ? Publish(*files) : files.error();
  status.ok() ? LogInfo("reloaded the published files") : LogWarning(status.error().message);
}

}  // namespace sordino
