#include "server/listener.h"

#include <sys/socket.h>

namespace sordino {
namespace {

// The library hands its task queue each connection, but does not say which socket that is.
thread_local int last_accepted = -1;
int AcceptAndNote(int listening, sockaddr* address, socklen_t* size, int flags) {
  return last_accepted = accept4(listening, address, size, flags);
}

}  // namespace
}  // namespace sordino

// No compression library is named here: the size of a compressed body would show its text.
#define CPPHTTPLIB_OPENSSL_SUPPORT
#define CPPHTTPLIB_LISTEN_BACKLOG 1024
#define CPPHTTPLIB_KEEPALIVE_TIMEOUT_CHECK_INTERVAL_USECOND 200'000
#define accept4 ::sordino::AcceptAndNote  // NOLINT(readability-identifier-naming)
#include <httplib.h>
#undef accept4
#include <poll.h>

#include <chrono>
#include <system_error>
#include <thread>

#include "server/connections.h"
#include "server/log.h"
#include "server/quote.h"
#include "server/random_id.h"
#include "server/tls.h"

#if defined(CPPHTTPLIB_ZLIB_SUPPORT) || defined(CPPHTTPLIB_BROTLI_SUPPORT) || \
    defined(CPPHTTPLIB_ZSTD_SUPPORT)
#error "cpp-httplib must not compress or decompress"
#endif

namespace sordino {
namespace {

using Handled = httplib::Server::HandlerResponse;

// This much of a refused body is read and dropped, since many clients send all of it before they
// look for an answer.
constexpr size_t kMaxDrainedBytes = 8 * kMaxBodyBytes;

// Longer than clients' and proxies' own, so that they are the ones to close.
constexpr int kKeepAliveSeconds = 75;

// For faults in the HTTP itself, of which the library gives only the status.
ApiError ProtocolError(int status) {
  if (status == 413) {
    return {413, fmt::format("the body is over {} bytes", kMaxBodyBytes), "request_too_large"};
  }
  return {status, fmt::format("the request failed: {}", httplib::status_message(status))};
}

bool DeclaresTooMuch(const httplib::Request& request) {
  return request.get_header_value_u64("Content-Length") > kMaxBodyBytes;
}

// Leaves the library nothing to interpret. It owns the request, which is not const there.
void Neutralize(const httplib::Request& given) {
  auto& request = const_cast<httplib::Request&>(given);
  request.path = "/";                     // Its router runs a recursive regex on this.
  request.headers.erase("Content-Type");  // Forms and multipart bodies would be parsed.
  request.headers.erase("Content-Encoding");
  request.ranges.clear();
  // Without a length, it would take the connection's next request for this one's body.
  if (!request.has_header("Content-Length") && !request.has_header("Transfer-Encoding")) {
    request.set_header("Content-Length", "0");
  }
}

class ConnectionQueue final : public httplib::TaskQueue {
 public:
  explicit ConnectionQueue(const ListenerOptions& options)
      : connections_(options.max_connections, options.request_timeout) {}

  bool enqueue(std::function<void()> serve) override {
    return connections_.Add(last_accepted, std::move(serve));
  }
  void shutdown() override { connections_.Stop(); }

 private:
  Connections connections_;
};

class Exchange final : public HttpRequest {
 public:
  Exchange(const httplib::Request& request, const httplib::ContentReader* reader)
      : request_(request),
        reader_(reader),
        method_(request.method),
        path_(httplib::decode_path_component(request.target.substr(0, request.target.find('?')))) {}

  ~Exchange() override {
    const std::chrono::duration<double, std::milli> time =
        std::chrono::steady_clock::now() - start_;
    LogMembers(spdlog::level::info,
               fmt::format(R"("request_id":"{}","status":{},"method":{}{},"ms":{:.1f})", id_,
                           status_, QuoteJson(method_), notes_, time.count()));
    Connections::SetWaiting(true);
  }

  std::string_view method() const override { return method_; }
  std::string_view path() const override { return path_; }
  std::string Header(const std::string& name) const override {
    return request_.get_header_value_count(name) == 1 ? request_.get_header_value(name) : "";
  }

  ApiResult<SecretText> ReadBody() override {
    if (DeclaresTooMuch(request_)) return ProtocolError(413);
    SecretText body;
    body.reserve(request_.get_header_value_u64("Content-Length"));
    size_t received_bytes = 0;
    const auto receive = [&](const char* data, size_t size) {
      received_bytes += size;
      if (received_bytes <= kMaxBodyBytes) {
        const SecretText piece = Classify(std::string_view(data, size));
        body.insert(body.end(), piece.begin(), piece.end());
      }
      return true;
    };
    const bool is_whole = reader_ == nullptr || (*reader_)(receive);
    Connections::SetWaiting(false);
    if (received_bytes > kMaxBodyBytes) return ProtocolError(413);
    if (!is_whole) return ApiError{400, "the body was cut short"};
    return body;
  }

  bool ClientIsGone() const override {
    if (request_.ssl == nullptr) return request_.is_connection_closed();
    // The library would take TLS's closing message for a sign of life.
    pollfd socket{SSL_get_fd(static_cast<const SSL*>(request_.ssl)), POLLRDHUP, 0};
    return poll(&socket, 1, 0) > 0;
  }

  void NoteJson(std::string_view key, std::string_view value) override {
    notes_ += fmt::format(R"(,"{}":{})", key, value);
  }
  const std::string& id() const { return id_; }
  void set_status(int status) { status_ = status; }

 private:
  const httplib::Request& request_;
  const httplib::ContentReader* reader_;  // Null for a method that has no body.
  std::string method_;
  std::string path_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::string id_ = "req-" + RandomId(20);
  std::string notes_;
  int status_ = 500;  // Stays so if the handler throws.
};

void Deliver(std::shared_ptr<Exchange> exchange, HttpResponse response, httplib::Response& out) {
  exchange->set_status(response.status);
  out.status = response.status;
  out.set_header("X-Request-Id", exchange->id());
  for (const auto& [name, value] : response.headers) out.set_header(name, value);
  if (!response.stream) {
    if (!response.body.empty()) out.set_content(std::move(response.body), response.content_type);
    return;
  }
  // The stream may point to the exchange, and so must end first.
  auto both = std::make_shared<std::pair<std::shared_ptr<Exchange>, decltype(response.stream)>>(
      std::move(exchange), std::move(response.stream));
  auto provide = [both](size_t /*offset*/, httplib::DataSink& sink) {
    try {
      both->second([&](std::string_view bytes) { return sink.write(bytes.data(), bytes.size()); });
    } catch (const std::exception&) {  // The library catches nothing here.
      both->first->set_status(500);
      return false;
    }
    sink.done();
    return true;
  };
  out.set_chunked_content_provider(response.content_type, std::move(provide));
}

class HttplibListener final : public Listener {
 public:
  ~HttplibListener() override {
    static_cast<void>(Stop());
    if (unserved_socket_ >= 0) close(unserved_socket_);
  }

  Status Open(const ListenerOptions& options) {
    Status certificate;
    if (options.tls_cert.empty()) {
      server_ = std::make_unique<httplib::Server>();
    } else {
      server_ = std::make_unique<httplib::SSLServer>([&](httplib::tls::ctx_t context) {
        certificate =
            UseCertificate(*static_cast<SSL_CTX*>(context), options.tls_cert, options.tls_key);
        return certificate.ok();
      });
    }
    SORDINO_TRY(certificate);

    server_->new_task_queue = [options] { return new ConnectionQueue(options); };
    server_->set_keep_alive_timeout(kKeepAliveSeconds).set_keep_alive_max_count(100'000);
    server_->set_tcp_nodelay(true);
    server_->set_read_timeout(kSocketTimeoutSeconds);
    server_->set_write_timeout(kSocketTimeoutSeconds);
    server_->set_payload_max_length(kMaxDrainedBytes);

    int socket = -1;
    std::string cause = "no such address";
    // Not the default, SO_REUSEPORT, with which a second server would share a busy port.
    server_->set_socket_options([&](int candidate) {
      httplib::set_socket_opt(socket = candidate, SOL_SOCKET, SO_REUSEADDR, 1);
    });
    server_->set_error_logger([&](const httplib::Error&, const httplib::Request*) {
      cause = std::generic_category().message(errno);
    });
    int port = options.port;
    if (port == 0) {
      port = server_->bind_to_any_port(options.host);
    } else if (!server_->bind_to_port(options.host, port)) {
      port = -1;
    }
    server_->set_socket_options(nullptr).set_error_logger(nullptr);

    const bool is_ipv6 = options.host.find(':') != std::string::npos;
    const std::string host = is_ipv6 ? "[" + options.host + "]" : options.host;
    if (port < 0) return Fail("cannot listen on {}:{}: {}", host, options.port, cause);
    unserved_socket_ = socket;
    url_ = fmt::format("{}://{}:{}", options.tls_cert.empty() ? "http" : "https", host, port);
    return {};
  }

  std::string url() const override { return url_; }

  void Start(HttpHandler handler, std::function<void()> on_failure) override {
    handler_ = std::move(handler);
    RouteEverything();
    AnswerFaults();
    unserved_socket_ = -1;
    thread_ = std::thread([this, on_failure = std::move(on_failure)] {
      was_lost_ = !server_->listen_after_bind();
      if (was_lost_) on_failure();
    });
    server_->wait_until_ready();
  }

  Status Stop() override {
    if (!thread_.joinable()) return {};
    server_->stop();
    thread_.join();
    if (was_lost_) return Fail("{} can no longer accept connections", url_);
    return {};
  }

 private:
  void Answer(const httplib::Request& request, httplib::Response& out,
              const httplib::ContentReader* reader) const {
    if (!reader) Connections::SetWaiting(false);
    auto exchange = std::make_shared<Exchange>(request, reader);
    Deliver(exchange, handler_(*exchange), out);
  }

  void RouteEverything() {
    server_->set_pre_routing_handler([this](const auto& request, auto& out) {
      const std::string encoding = request.get_header_value("Content-Encoding");
      Neutralize(request);
      if (!encoding.empty() && encoding != "identity") {
        Deliver(std::make_shared<Exchange>(request, nullptr),
                ErrorResponse({415, "compressed bodies are not supported"}), out);
      } else if (request.method == "POST" || request.method == "PUT") {
        return Handled::Unhandled;  // Only the library's router hands out a reader.
      } else {
        Answer(request, out, nullptr);
      }
      return Handled::Handled;
    });
    const auto with_body = [this](const httplib::Request& request, httplib::Response& out,
                                  const httplib::ContentReader& reader) {
      Answer(request, out, &reader);
    };
    server_->Post("/", with_body).Put("/", with_body);
  }

  void AnswerFaults() {
    server_->set_expect_100_continue_handler([](const auto& request, auto& out) {
      return DeclaresTooMuch(request) ? out.status = 413 : 100;
    });
    server_->set_exception_handler([](const auto&, auto& out, const std::exception_ptr&) {
      out.status = 500;
      out.set_content(ToJson(ProtocolError(500)), "application/json");
    });
    server_->set_error_handler([](const httplib::Request&, httplib::Response& out) {
      if (!out.body.empty()) return Handled::Unhandled;
      LogMembers(spdlog::level::info, fmt::format(R"("status":{},"error":"bad_http")", out.status));
      out.set_content(ToJson(ProtocolError(out.status)), "application/json");
      return Handled::Handled;
    });
  }

  std::unique_ptr<httplib::Server> server_;
  int unserved_socket_ = -1;  // The library closes its socket only if it has served.
  std::string url_;
  HttpHandler handler_;
  std::thread thread_;
  bool was_lost_ = false;
};

}  // namespace

Result<std::unique_ptr<Listener>> Listener::Bind(const ListenerOptions& options) {
  auto listener = std::make_unique<HttplibListener>();
  SORDINO_TRY(listener->Open(options));
  return listener;
}

}  // namespace sordino
