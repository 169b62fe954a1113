#include "server/connections.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>

namespace sordino {

struct Connections::Connection {
  Connections& owner;
  // A duplicate, which stays this connection's even when the HTTP library has closed its own.
  int socket;
  Clock::time_point deadline;
  bool is_closed = false;
  bool has_ended = false;
  std::jthread thread = {};
};

thread_local Connections::Connection* Connections::current = nullptr;

Connections::Connections(size_t most, std::chrono::milliseconds patience)
    : most_(most),
      patience_(patience),
      watcher_([this](const std::stop_token& stop) { Watch(stop); }) {}

Connections::~Connections() { Stop(); }

bool Connections::Add(int socket, std::function<void()> serve) {
  const std::lock_guard lock(mutex_);
  all_.remove_if([](const Connection& connection) { return connection.has_ended; });
  if (open_ >= most_) {
    Connection& longest = *std::ranges::min_element(all_, {}, &Connection::deadline);
    if (longest.deadline == Clock::time_point::max()) return false;
    Close(longest);
  }
  const int duplicate = fcntl(socket, F_DUPFD_CLOEXEC, 0);
  if (duplicate < 0) return false;
  Connection& connection = all_.emplace_back(*this, duplicate, Clock::now() + patience_);
  const auto run = [this, &connection, serve = std::move(serve)] {
    current = &connection;
    serve();
    const std::lock_guard ending(mutex_);
    Close(connection);
    connection.has_ended = true;
    if (is_stopping_) changed_.notify_all();
  };
  ++open_;
  try {
    connection.thread = std::jthread(run);
  } catch (const std::system_error&) {
    Close(connection);
    all_.pop_back();
    return false;
  }
  return true;
}

void Connections::SetWaiting(bool is_waiting) {
  Connections& self = current->owner;
  const std::lock_guard lock(self.mutex_);
  const bool has_deadline = is_waiting && !current->is_closed;
  current->deadline = has_deadline ? Clock::now() + self.patience_ : Clock::time_point::max();
}

void Connections::Close(Connection& connection) {
  if (connection.is_closed) return;
  shutdown(connection.socket, SHUT_RDWR);
  close(connection.socket);
  connection.is_closed = true;
  connection.deadline = Clock::time_point::max();
  --open_;
}

void Connections::Watch(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (!changed_.wait_for(lock, stop, patience_ / 16, [&] { return stop.stop_requested(); })) {
    for (Connection& connection : all_) {
      if (connection.deadline < Clock::now()) Close(connection);
    }
  }
}

void Connections::Stop() {
  // Responses that are under way get a moment to be written.
  constexpr std::chrono::seconds kGrace{2};
  std::unique_lock lock(mutex_);
  is_stopping_ = true;
  const auto have_ended = [&] { return std::ranges::all_of(all_, &Connection::has_ended); };
  changed_.wait_for(lock, kGrace, have_ended);
  for (Connection& connection : all_) Close(connection);
  changed_.wait(lock, have_ended);
  all_.clear();
}

}  // namespace sordino
