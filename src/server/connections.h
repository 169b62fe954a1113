// A thread for each connection, and a limit on how long and how many may wait for their clients.
#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <thread>

namespace sordino {

// A connection waits from its start, and from each response, until a whole request has come.
// Thread-safe.
class Connections {
 public:
  Connections(size_t most, std::chrono::milliseconds patience);
  ~Connections();

  // Runs `serve` on a new thread. At the limit, the connection that has waited longest is closed to
  // make way. False if none is waiting.
  bool Add(int socket, std::function<void()> serve);

  // For the calling thread's connection.
  static void SetWaiting(bool is_waiting);

  // Closes them all, and returns once their threads have ended.
  void Stop();

 private:
  using Clock = std::chrono::steady_clock;
  struct Connection;

  void Close(Connection& connection);
  void Watch(const std::stop_token& stop);

  static thread_local Connection* current;

  const size_t most_;
  const std::chrono::milliseconds patience_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::list<Connection> all_;
  size_t open_ = 0;
  bool is_stopping_ = false;
  std::jthread watcher_;
};

}  // namespace sordino
