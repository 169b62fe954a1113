#include "verify/traced_runs.h"

#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>

#include "verify/symbols.h"
#include "verify/tracer.h"

namespace sordino::verify {
namespace {

constexpr size_t kPieceEvents = 4096;

void Send(int pipe, std::span<const Event> events) {
  for (auto bytes = std::as_bytes(events); !bytes.empty();) {
    const ssize_t sent = write(pipe, bytes.data(), bytes.size());
    if (sent < 0 && errno != EINTR) _exit(1);
    if (sent > 0) bytes = bytes.subspan(sent);
  }
}

[[noreturn]] void RunChild(const Stage& stage, const std::string& text, int pipe) noexcept {
  const SecretText input = Classify(text);
  SecretText output;
  Event last = Trace([&] { output = stage.run(input); },
                     [pipe](std::span<const Event> events) { Send(pipe, events); });
  if (last.kind == Event::kFinished) last.value = DigestOf(output);
  Send(pipe, {&last, 1});
  _exit(0);
}

}  // namespace

TracedRuns::~TracedRuns() {
  for (const Child& child : children_) {
    kill(child.id, SIGKILL);
    close(child.pipe);
    waitpid(child.id, nullptr, 0);
  }
}

Status TracedRuns::Start(const Stage& stage) {
  // Nothing is allocated between the forks, or the children's heaps would differ.
  children_.reserve(stage.inputs.size());
  for (const std::string& input : stage.inputs) {
    int ends[2];
    if (pipe(ends) != 0) return Fail("cannot make a pipe: {}", std::strerror(errno));
    const pid_t id = fork();
    if (id == 0) {
      close(ends[0]);
      RunChild(stage, input, ends[1]);
    }
    const int error = errno;
    close(ends[1]);
    if (id < 0) {
      close(ends[0]);
      return Fail("tracing is not permitted: cannot fork: {}", std::strerror(error));
    }
    children_.push_back({id, ends[0], {}});
  }
  return {};
}

Result<std::span<const Event>> TracedRuns::Next(size_t run) {
  Child& child = children_[run];
  child.events.resize(kPieceEvents);
  auto room = std::as_writable_bytes(std::span(child.events));
  while (!room.empty()) {
    const ssize_t got = read(child.pipe, room.data(), room.size());
    if (got == 0 || (got < 0 && errno != EINTR)) break;
    if (got > 0) room = room.subspan(got);
  }
  child.events.resize((kPieceEvents * sizeof(Event) - room.size()) / sizeof(Event));

  const Event last = child.events.empty() ? Event() : child.events.back();
  if (last.kind == Event::kNotPermitted) {
    return Fail("tracing is not permitted: cannot make memory executable: {}",
                std::strerror(static_cast<int>(last.value)));
  }
  if (last.kind == Event::kUnknownInstruction) {
    return Fail("cannot trace the instruction at {}", PlaceOf(last.instruction));
  }
  if (!room.empty() && !last.is_last()) return Fail("the traced process died");
  return std::span<const Event>(child.events);
}

uint64_t DigestOf(SecretView output) {
  // A stage's inputs are made up.
  return std::hash<std::string>()(Declassify(output, Reveal::kOutput));
}

}  // namespace sordino::verify
