#include "hub/mock_hub.h"

#include <fmt/ranges.h>
#include <httplib.h>
#include <openssl/sha.h>

#include <array>
#include <atomic>
#include <thread>

namespace sordino {
namespace {

using namespace std::chrono_literals;

std::string Sha256(const std::string& bytes) {
  std::array<uint8_t, SHA256_DIGEST_LENGTH> digest;
  SHA256(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

std::string GitHash(const std::string& content) {
  const std::string bytes = fmt::format("blob {}{}{}", content.size(), '\0', content);
  std::array<uint8_t, SHA_DIGEST_LENGTH> digest;
  SHA1(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

void Refuse(httplib::Response& response, int status, const std::string& code) {
  response.status = status;
  response.set_header("X-Error-Code", code);
}

class Listener {
 public:
  explicit Listener(const httplib::Server::Handler& handler) {
    server_.Get(".*", handler);
    url_ = fmt::format("http://127.0.0.1:{}", server_.bind_to_any_port("127.0.0.1"));
    thread_ = std::jthread([this] { server_.listen_after_bind(); });
    server_.wait_until_ready();
  }
  ~Listener() { server_.stop(); }

  const std::string& url() const { return url_; }

 private:
  httplib::Server server_;
  std::string url_;
  std::jthread thread_;
};

}  // namespace

class MockHub::Servers {
 public:
  ~Servers() { is_stopping_ = true; }

  const std::string& endpoint() const { return hub_.url(); }
  Locked state() { return {std::unique_lock(mutex_), &state_}; }

 private:
  void Record(const httplib::Request& request, bool is_storage) {
    state_.requests.push_back({is_storage, request.method, request.get_header_value("Range"),
                               request.get_header_value("Authorization")});
  }

  void Hang() const {
    while (!is_stopping_) std::this_thread::sleep_for(10ms);
  }

  void ServeHub(const httplib::Request& request, httplib::Response& response) {
    if (state()->is_silent) return Hang();
    const std::scoped_lock lock(mutex_);
    Record(request, false);
    if (state_.is_down) return Busy(response);
    if (request.path.starts_with("/small/")) {
      const std::string& content = state_.files.at(request.path.substr(7));
      response.set_header("ETag", fmt::format("W/\"{}\"", GitHash(content)));
      return response.set_content(content, "text/plain");
    }

    static const std::regex route("/(.+)/resolve/([^/]+)/.+");
    std::smatch match;
    if (!std::regex_match(request.target, match, route)) return Refuse(response, 400, "");
    if (match[1] == kGatedName) {
      if (request.get_header_value("Authorization") != fmt::format("Bearer {}", kToken)) {
        return Refuse(response, 401, "GatedRepo");
      }
    } else if (match[1] != kName) {
      return Refuse(response, 401, "RepoNotFound");
    }
    if (match[2] != "main" && match[2] != "refs%2Fpr%2F1" && match[2] != state_.commit) {
      return Refuse(response, 404, "RevisionNotFound");
    }
    response.set_header("X-Repo-Commit", state_.commit);

    const std::string escaped = request.target.substr(match.position(2) + match.length(2));
    const auto file = state_.files.find(httplib::decode_path_component(escaped.substr(1)));
    if (file == state_.files.end()) return Refuse(response, 404, "EntryNotFound");
    if (!escaped.ends_with(".safetensors")) return response.set_redirect("/small" + escaped, 307);
    const std::string etag = state_.false_etag.empty() ? Sha256(file->second) : state_.false_etag;
    response.set_header("X-Linked-Etag", '"' + etag + '"');
    response.set_header("X-Linked-Size", state_.false_size.empty()
                                             ? std::to_string(file->second.size())
                                             : state_.false_size);
    response.set_redirect(storage_.url() + escaped);
  }

  void ServeStorage(const httplib::Request& request, httplib::Response& response) {
    const std::scoped_lock lock(mutex_);
    Record(request, true);
    Fault fault = Fault::kNone;
    if (!state_.faults.empty()) {
      fault = state_.faults.front();
      state_.faults.pop_front();
    }
    if (fault == Fault::kBusy) return Busy(response);
    std::string content = state_.files.at(request.path.substr(1));
    if (fault == Fault::kCorrupt) content.back() ^= 1;
    if (fault == Fault::kIgnoreRange) {
      const_cast<httplib::Request&>(request).ranges.clear();
    }
    const bool breaks = fault == Fault::kCutOff || fault == Fault::kStall;
    response.set_content_provider(
        content.size(), "application/octet-stream",
        [=, this](size_t offset, size_t length, httplib::DataSink& sink) {
          sink.write(&content[offset], breaks ? std::min(length, kBytesBeforeBreak) : length);
          if (fault == Fault::kStall) Hang();
          return !breaks;
        });
  }

  static void Busy(httplib::Response& response) {
    response.status = 503;
    response.set_header("Retry-After", "0");
  }

  std::mutex mutex_;
  State state_;
  std::atomic<bool> is_stopping_ = false;
  Listener storage_{std::bind_front(&Servers::ServeStorage, this)};
  Listener hub_{std::bind_front(&Servers::ServeHub, this)};
};

MockHub::MockHub() : servers_(std::make_unique<Servers>()) {}
MockHub::~MockHub() = default;

std::string MockHub::endpoint() const { return servers_->endpoint(); }
MockHub::Locked MockHub::state() { return servers_->state(); }

}  // namespace sordino
