// The rest of the program is compiled for AVX2, so this check runs before any of it.
#include <cstdio>
#include <cstdlib>

namespace sordino {
namespace {

[[gnu::constructor(101), gnu::target("arch=x86-64")]] void RequireAvx2() {
  __builtin_cpu_init();
  if (__builtin_cpu_supports("x86-64-v3")) return;
  std::fputs("sordino: this CPU lacks AVX2, which Sordino needs\n", stderr);
  std::_Exit(1);
}

}  // namespace
}  // namespace sordino
