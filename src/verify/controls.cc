#include "verify/controls.h"

#include <array>

#include "verify/compare.h"

namespace sordino::verify {
namespace {

std::array<volatile uint32_t, 256> table;

struct Control {
  Leak::Kind kind;
  void (*leak)(uint8_t secret);
};

constexpr std::array<Control, 3> kControls = {{
    {Leak::kBranch,
     [](uint8_t secret) {
       if (secret & 1) table[0] = 1;
     }},
    {Leak::kAddress, [](uint8_t secret) { table[secret] = 1; }},
    {Leak::kDivision, [](uint8_t secret) { table[0] = table[1] / secret; }},
}};

}  // namespace

Status CheckControls() {
  for (const Control& control : kControls) {
    const Stage stage{{"a", "b"}, [&](SecretView input) {
                        control.leak(input[0].raw());
                        return SecretText{input[0]};
                      }};
    SORDINO_ASSIGN(const Comparison comparison, CompareTraces(stage));
    if (!comparison.leak || comparison.leak->kind != control.kind) {
      return Fail("a control did not fire: {} on a secret went unseen", NameOf(control.kind));
    }
  }
  return {};
}

}  // namespace sordino::verify
