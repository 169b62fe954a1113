// A hub on loopback with one repository. Like the real one, it redirects: for small files to
// itself, and for *.safetensors to a storage server on another port.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

namespace sordino {

class MockHub {
 public:
  static constexpr const char* kName = "acme/tiny";
  static constexpr const char* kGatedName = "acme/gated";
  static constexpr const char* kToken = "hf_invented";

  enum class Fault {
    kNone,
    kBusy,         // Status 503.
    kCutOff,       // Closes after kBytesBeforeBreak.
    kStall,        // Falls silent after kBytesBeforeBreak.
    kCorrupt,      // Changes a byte.
    kIgnoreRange,  // Sends the whole file.
  };
  static constexpr size_t kBytesBeforeBreak = 1000;

  struct Request {
    bool is_storage;
    std::string method;
    std::string range;
    std::string authorization;
  };

  struct State {
    std::string commit = std::string(40, 'a');
    std::map<std::string, std::string> files;
    std::deque<Fault> faults;  // One for each coming download from storage.
    bool is_down = false;      // Status 503 for everything.
    bool is_silent = false;
    std::string false_etag;
    std::string false_size;
    std::vector<Request> requests;
  };

  // Holds the servers still while it lives.
  struct Locked {
    std::unique_lock<std::mutex> lock;
    State* state;
    State* operator->() const { return state; }
  };

  MockHub();
  ~MockHub();

  std::string endpoint() const;
  Locked state();

 private:
  class Servers;
  std::unique_ptr<Servers> servers_;
};

}  // namespace sordino
