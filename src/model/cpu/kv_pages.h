// Paged KV as 16-bit integers, with a scale for each key and value of each head. That is more
// precise than half floats, and lets attention multiply integers at twice the speed of floats.
#pragma once

#include <cstdint>

#include "base/memory.h"
#include "base/numbers.h"
#include "model/device.h"

namespace sordino::cpu {

// One head of one layer of one page.
struct HeadPage {
  float* key_scales;    // [kPageTokens]
  float* value_scales;  // [kPageTokens]
  int16_t* keys;        // [kPageTokens][width]
  int16_t* values;      // [kPageTokens / 2][width][2]: two tokens share each 32-bit word.
};

class KvPages final : public KvStore {
 public:
  KvPages(const KvShape& shape, size_t pages)
      : shape_(shape), width_(WidthOf(shape)), bytes_(pages * PageBytes(shape)) {
    Check(shape.head_size <= kMaxHeadSize);
  }

  static size_t PageBytes(const KvShape& shape) {
    return shape.layers * shape.kv_heads * HeadBytes(WidthOf(shape));
  }
  static size_t HeadBytes(size_t width) {
    return 2 * kPageTokens * (sizeof(float) + width * sizeof(int16_t));
  }

  const KvShape& shape() const { return shape_; }
  // The head size, padded with zeros to whole vectors.
  size_t width() const { return width_; }

  HeadPage At(PageId page, size_t layer, size_t head) const {
    const size_t index =
        (static_cast<size_t>(page) * shape_.layers + layer) * shape_.kv_heads + head;
    float* scales = bytes_.As<float>() + index * HeadBytes(width_) / sizeof(float);
    auto* keys = reinterpret_cast<int16_t*>(scales + 2 * kPageTokens);
    return {scales, scales + kPageTokens, keys, keys + kPageTokens * width_};
  }

 private:
  static size_t WidthOf(const KvShape& shape) { return RoundUp(shape.head_size, 16); }

  KvShape shape_;
  size_t width_;
  Mapping bytes_;
};

}  // namespace sordino::cpu
