#include "cli/serve.h"

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <thread>

#include "cli/published_files.h"
#include "server/publish.h"

namespace sordino {
namespace {

// Takes SIGINT and SIGTERM for every thread that starts after it. The first stops a server that is
// running. Before that, or a second time, they end the process.
class StopOnSignal {
 public:
  explicit StopOnSignal(Server& server) : server_(server) {
    sigemptyset(&signals_);
    for (const int signal : {SIGINT, SIGTERM, kWake}) sigaddset(&signals_, signal);
    pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
    thread_ = std::jthread([this](const std::stop_token& stop) { Wait(stop); });
  }
  ~StopOnSignal() {
    thread_.request_stop();
    pthread_kill(thread_.native_handle(), kWake);
  }

  void ServerRuns() { is_running_ = true; }

 private:
  static constexpr int kWake = SIGUSR2;

  void Wait(const std::stop_token& stop) {
    for (int signal = 0; sigwait(&signals_, &signal) == 0 && !stop.stop_requested();) {
      if (signal == kWake) continue;
      if (!is_running_.exchange(false)) std::_Exit(128 + signal);
      server_.Stop();
    }
  }

  Server& server_;
  sigset_t signals_{};
  std::atomic<bool> is_running_ = false;
  std::jthread thread_;
};

Status Publish(const std::vector<PublishedFile>& files, const Runtime& runtime) {
  if (files.empty()) return {};
  const ServedModel model = runtime.Served();
  for (const PublishedFile& file : files) {
    const Status status =
        PublishText(model.engine, model.encoder, file.id, std::nullopt, Classify(file.text));
    if (!status.ok()) {
      return Fail("cannot publish {}: {}", file.path.string(), status.error().message);
    }
  }
  fmt::println(stderr, "Encoding {} published {}, which any tenant can read back", files.size(),
               files.size() == 1 ? "file" : "files");
  runtime.AwaitDocuments();
  return {};
}

}  // namespace

Status RunServe(const ServeOptions& options) {
  Config config;
  if (options.config) {
    SORDINO_ASSIGN(config, ReadConfig(*options.config));
  }
  SORDINO_ASSIGN(const std::vector<PublishedFile> files, ReadPublishedFiles(options.publish));
  SORDINO_ASSIGN(const std::unique_ptr<Server> server, Server::Bind(options.server, config));
  StopOnSignal signals(*server);
  SORDINO_ASSIGN(const Runtime runtime, Runtime::Load(options.runtime, config));
  SORDINO_TRY(Publish(files, runtime));

  signals.ServerRuns();
  if (const auto url = server->admin_url()) fmt::println(stderr, "Admin routes at {}", *url);
  fmt::println(stderr, "Serving at {}{}", server->url(),
               config.tenants.empty() ? ", without keys" : "");
  return server->Run(config, runtime.Served());
}

}  // namespace sordino
