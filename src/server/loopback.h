// Which names mean this machine. Nothing is looked up.
#pragma once

#include <string>
#include <string_view>

namespace sordino {

// "localhost", 127.0.0.0/8 or ::1.
bool IsLoopback(const std::string& host);

// The same for "HOST" or "HOST:PORT", with an IPv6 address in brackets.
bool IsLoopbackAuthority(std::string_view authority);

}  // namespace sordino
