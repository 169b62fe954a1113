#include "server/listener.h"

// No compression library is named here: the size of a compressed body would show its text.
#define CPPHTTPLIB_OPENSSL_SUPPORT
#define CPPHTTPLIB_LISTEN_BACKLOG 1024
#include <httplib.h>
#include <poll.h>

#include <chrono>
#include <system_error>
#include <thread>

#include "server/limits.h"
#include "server/log.h"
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
    Log().info("{} {}{} {:.1f}ms", status_, method_, notes_, time.count());
  }

  std::string_view method() const override { return method_; }
  std::string_view path() const override { return path_; }
  std::string Header(const std::string& name) const override {
    return request_.get_header_value(name);
  }

  ApiResult<SecretText> ReadBody() override {
    if (DeclaresTooMuch(request_)) return ProtocolError(413);
    SecretText body;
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

  void Note(std::string_view words) override { notes_.append(" ").append(words); }
  void set_status(int status) { status_ = status; }

 private:
  const httplib::Request& request_;
  const httplib::ContentReader* reader_;  // Null for a method that has no body.
  std::string method_;
  std::string path_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::string notes_;
  int status_ = 500;  // Stays so if the handler throws.
};

void Deliver(std::shared_ptr<Exchange> exchange, HttpResponse response, httplib::Response& out) {
  exchange->set_status(response.status);
  out.status = response.status;
  for (const auto& [name, value] : response.headers) out.set_header(name, value);
  if (!response.stream) {
    if (!response.body.empty()) out.set_content(std::move(response.body), response.content_type);
    return;
  }
  auto provide = [exchange = std::move(exchange), stream = std::move(response.stream)](
                     size_t /*offset*/, httplib::DataSink& sink) {
    try {
      stream([&](std::string_view bytes) { return sink.write(bytes.data(), bytes.size()); });
    } catch (const std::exception&) {  // The library catches nothing here.
      exchange->set_status(500);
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

    // A fixed pool: the growing one strands a burst of connections behind its busy threads.
    server_->new_task_queue = [n = options.max_connections] { return new httplib::ThreadPool(n); };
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
      Log().info("{} refused before routing", out.status);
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
