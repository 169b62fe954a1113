#include "verify/planted/plant.h"

#include <immintrin.h>

#include <array>

namespace sordino::verify {
namespace {

std::array<int, 256> table;
volatile int sink;
volatile bool is_awake = false;

[[gnu::noinline]] void PlantedBranch(SecretView secret) {
  for (const SecretByte byte : secret) {
    for (int bit = 0; bit < 8; ++bit) {
      if (byte.raw() >> bit & 1) sink = bit;
    }
  }
}

[[gnu::noinline]] void PlantedLookUp(SecretView secret) {
  for (const SecretByte byte : secret) static_cast<volatile int&>(table[byte.raw()]) = 1;
}

[[gnu::noinline, gnu::target("avx512f")]] void PlantedAsleep(uint8_t secret) {
  const __m256i lanes = _mm256_set1_epi32(secret);
  sink = _mm256_cvtsi256_si32(_mm256_i32gather_epi32(table.data(), lanes, sizeof(int)));
  sink = _mm256_cvtsi256_si32(_mm256_maskload_epi32(table.data(), _mm256_slli_epi32(lanes, 31)));
  _mm512_mask_storeu_epi32(table.data(), secret, _mm512_setzero_si512());
  _mm512_i32scatter_epi32(table.data(), _mm512_set1_epi32(secret), _mm512_setzero_si512(), 4);
  sink = sink / secret;
}

}  // namespace

std::vector<StageEntry> PlantLeaks(std::vector<StageEntry> stages) {
  for (size_t i = 0; i < stages.size(); ++i) {
    stages[i].make = [make = stages[i].make, i]() -> Result<Stage> {
      SORDINO_ASSIGN(const Stage clean, make());
      Stage planted = clean;
      planted.run = [clean, i](SecretView input) {
        SecretText output = clean.run(input);
        const SecretView secret = clean.has_public_output ? input : output;
        if (is_awake) PlantedAsleep(secret.front().raw());
        (i % 2 == 0 ? PlantedBranch : PlantedLookUp)(secret);
        return output;
      };
      return planted;
    };
  }
  return stages;
}

}  // namespace sordino::verify
