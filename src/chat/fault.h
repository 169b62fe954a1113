// How the interpreter gives up. ChatTemplate turns a Fault into an Error, so none leaves src/chat.
#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <utility>

namespace sordino::jinja {

struct Fault : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The arguments may come from the template's source, never from a value.
template <typename... Args>
[[noreturn]] void Refuse(fmt::format_string<Args...> format, Args&&... args) {
  throw Fault(fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace sordino::jinja
