// A linear layer in two passes: the first norms and quantizes the input, and the second
// multiplies, and applies the bias, gate or residual while the sums are at hand.
#include <algorithm>

#include "model/cpu/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "model/cpu/project.cc"
#include "base/simd.h"
#include "model/cpu/product_tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sordino::cpu::HWY_NAMESPACE {
namespace {

// A task multiplies about this much input, which stays in the second-level cache.
constexpr size_t kTaskInputBytes = size_t{256} << 10U;
constexpr size_t kMinTaskTiles = 16;
// How far ahead of a lone tile's reads the weights are asked for.
constexpr size_t kStreamAheadWords = 512;

// x * sigmoid(z), where z = -x * slope / log2(e).
HWY_INLINE Floats TimesSigmoid(Floats x, Floats slope) {
  const Floats exponential = Exp2(hn::Min(hn::Mul(x, slope), hn::Set(kF, 100.0F)));
  return hn::Div(x, hn::Add(exponential, hn::Set(kF, 1.0F)));
}

// x * sigmoid(z), where z is x for SiLU and a cubic in x for GELU's tanh form.
HWY_INLINE Floats Activate(Activation activation, Floats x) {
  constexpr float kGelu = -1.5957691216F * kLog2E;
  const Floats slope =
      activation == Activation::kSilu
          ? hn::Set(kF, -kLog2E)
          : hn::MulAdd(hn::Mul(x, x), hn::Set(kF, 0.044715F * kGelu), hn::Set(kF, kGelu));
  return TimesSigmoid(x, slope);
}

// GELU's erf form, to within 1e-5: z is a minimax fit to the logit of the normal distribution.
HWY_INLINE Floats GeluErf(Floats x) {
  const Floats square = hn::Mul(x, x);
  Floats slope = hn::Set(kF, 2.23817228e-6F * -kLog2E);
#pragma GCC unroll 4
  for (const float term : {-6.11621463e-5F, -2.49722619e-4F, 7.2937581e-2F, 1.59565627F}) {
    slope = hn::MulAdd(slope, square, hn::Set(kF, term * -kLog2E));
  }
  return TimesSigmoid(x, slope);
}

template <WeightFormat kFormat>
class Projection {
 public:
  Projection(Workers& workers, const PackedLinear& linear, size_t rows)
      : workers_(workers),
        linear_(linear),
        shift_(linear.refines ? 1 : 0),
        rows_(rows << shift_),
        tiles_(DivideUp(rows_, kMaxTileRows)),
        tile_rows_(DivideUp(rows, tiles_) << shift_),
        buffers_(workers.Scratch<Group>(
            BufferGroups() + DivideUp(rows_ * linear.groups * sizeof(Input), sizeof(Group)))),
        inputs_(reinterpret_cast<Input*>(buffers_ + BufferGroups())) {}

  void Run(const CpuTensor& in, Device::Into into, CpuTensor& out) {
    workers_.Run(tiles_, [&](size_t tile, size_t worker) {
      for (size_t row = 0; row < RowsOf(tile); row += 1U << shift_) {
        PrepareRow(in.Row((tile * tile_rows_ + row) >> shift_),
                   buffers_ + worker * 2 * linear_.groups, InputsOf(tile) + row, RowsOf(tile));
      }
    });

    const size_t tile_bytes = tile_rows_ * linear_.groups * sizeof(Input);
    size_t bands = DivideUp(tiles_, std::max(kMinTaskTiles, kTaskInputBytes / tile_bytes));
    // If there are rows enough, each thread multiplies those that it prepared.
    if (tiles_ >= workers_.threads() * kMinTaskTiles / 2)
      bands = RoundUp(bands, workers_.threads());
    workers_.Run(bands * linear_.panels, [&](size_t task, size_t) {
      const size_t band = task / linear_.panels;
      MultiplyPanel(task % linear_.panels, band * tiles_ / bands, (band + 1) * tiles_ / bands, into,
                    out);
    });
  }

 private:
  using Input = InputGroup<kFormat>;

  size_t BufferGroups() const { return workers_.threads() * 2 * linear_.groups; }
  size_t RowsOf(size_t tile) const { return std::min(tile_rows_, rows_ - tile * tile_rows_); }
  Input* InputsOf(size_t tile) const { return inputs_ + tile * tile_rows_ * linear_.groups; }

  // Group i goes to prepared[i * stride].
  void PrepareRow(const float* values, Group* buffer, Input* prepared, size_t stride) const {
    const RmsNorm* norm = linear_.norm ? &*linear_.norm : nullptr;
    const size_t groups = linear_.groups;
    for (size_t i = 0; i < groups; ++i) {
      Group group;
#pragma GCC unroll 8
      for (size_t v = 0; v < kGroupVectors; ++v) {
        const size_t column = i * kGroup + v * kLanes;
        group[v] = hn::Load(kF, values + column);
        if (norm) group[v] = hn::Mul(group[v], hn::LoadU(kF, &norm->weights[column]));
        if (v * kLanes % kLineWords == 0) hwy::Prefetch(values + groups * kGroup + column);
      }
      if constexpr (kFormat == WeightFormat::kInt8) Hadamard(group);
#pragma GCC unroll 8
      for (size_t v = 0; v < kGroupVectors; ++v) buffer[i][v] = group[v];
    }

    const Floats factor =
        norm ? InverseRms(values, linear_.inputs, norm->epsilon) : hn::Set(kF, 1.0F);
    if constexpr (kFormat == WeightFormat::kInt8) {
      for (size_t first = 0; first < groups; first += SpanGroups(groups)) {
        const std::span span(buffer + first, SpanGroups(groups));
        Mix(linear_.mix, span, buffer + groups);
        for (size_t part = 0; part <= shift_; ++part) {
          if (part > 0) KeepRoundingErrors(span);
          Input& opening = prepared[first * stride + part];
          opening.span = Quantize<Operand::kInputs>(span, opening.values, stride * sizeof(Input));
          opening.span.scale *= hn::GetLane(factor);
        }
      }
    } else {
      for (size_t i = 0; i < groups; ++i) {
        for (size_t v = 0; v < kGroupVectors; ++v) {
          hn::Store(hn::Mul(buffer[i][v], factor), kF, prepared[i * stride].values + v * kLanes);
        }
      }
    }
  }

  void MultiplyPanel(size_t panel, size_t first_tile, size_t end_tile, Device::Into into,
                     CpuTensor& out) const {
    // The tiles share the fetching of the next panel.
    const size_t tiles = end_tile - first_tile;
    const size_t lines = DivideUp(2 * kLanes * WordsPerGroup(kFormat), kLineWords * tiles);
    const size_t column = panel * (linear_.gate ? kLanes : 2 * kLanes);
    const uint32_t* weights = linear_.Panel(panel);
    const uint32_t* ahead = weights + (tiles == 1 ? kStreamAheadWords : linear_.panel_words);
    for (size_t tile = first_tile; tile < end_tile; ++tile) {
      const size_t fetched = (tile - first_tile) * lines * linear_.groups * kLineWords;
      float* first = out.Row(tile * tile_rows_ >> shift_) + column;
      const Lookahead lookahead{ahead + fetched, fetched < linear_.panel_words ? lines : 0, first,
                                first + (RowsOf(tile) >> shift_) * out.stride(), out.stride()};
      WithRows<kMaxTileRows>(RowsOf(tile), [&]<size_t kRows>() HWY_ATTR {
        TileSums sums;
        MultiplyTile<kFormat, kRows>(InputsOf(tile), weights, linear_.groups, lookahead, sums);
        for (size_t row = 0; linear_.refines && row < kRows / 2; ++row) {
          for (size_t side = 0; side < 2; ++side) {
            sums[row][side] = hn::Add(sums[2 * row][side], sums[2 * row + 1][side]);
          }
        }
        Finish(std::span(sums).first(kRows >> shift_), column, into, first, out.stride());
      });
    }
  }

  HWY_NOINLINE void Finish(std::span<const Floats[2]> sums, size_t column, Device::Into into,
                           float* out, size_t stride) const {
    if (const std::optional<Activation> gate = linear_.gate) {
#pragma GCC unroll 4
      for (const auto& row : sums) {
        hn::Store(hn::Mul(Activate(*gate, row[0]), row[1]), kF, out);
        out += stride;
      }
      return;
    }
    const Floats bias[2] = {hn::LoadU(kF, &linear_.bias[column]),
                            hn::LoadU(kF, &linear_.bias[column + kLanes])};
    if (linear_.then_gelu) {
      for (const auto& row : sums) {
        hn::Store(GeluErf(hn::Add(row[0], bias[0])), kF, out);
        hn::Store(GeluErf(hn::Add(row[1], bias[1])), kF, out + kLanes);
        out += stride;
      }
      return;
    }
    for (const auto& row : sums) {
#pragma GCC unroll 2
      for (size_t side = 0; side < 2; ++side) {
        Floats result = hn::Add(row[side], bias[side]);
        if (into == Device::Into::kAdd) result = hn::Add(result, hn::Load(kF, out + side * kLanes));
        hn::Store(result, kF, out + side * kLanes);
      }
      out += stride;
    }
  }

  Workers& workers_;
  const PackedLinear& linear_;
  size_t shift_;  // One if each row is followed by its rounding errors, and counts twice below.
  size_t rows_;
  size_t tiles_;
  size_t tile_rows_;
  Group* buffers_;  // [threads][2 * groups]
  Input* inputs_;   // [tiles][groups][the tile's rows]
};

}  // namespace

void ProjectRows(Workers& workers, const PackedLinear& linear, const CpuTensor& in, size_t rows,
                 Device::Into into, CpuTensor& out) {
  switch (linear.format) {
    case WeightFormat::kInt8:
      return Projection<WeightFormat::kInt8>(workers, linear, rows).Run(in, into, out);
    case WeightFormat::kBf16:
      return Projection<WeightFormat::kBf16>(workers, linear, rows).Run(in, into, out);
    case WeightFormat::kF32:
      return Projection<WeightFormat::kF32>(workers, linear, rows).Run(in, into, out);
  }
}

}  // namespace sordino::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sordino::cpu {

HWY_EXPORT(ProjectRows);

void Project(Workers& workers, const PackedLinear& linear, const CpuTensor& in, size_t rows,
             Device::Into into, CpuTensor& out) {
  Check(rows > 0 && in.columns() == linear.inputs);
  Check(into == Device::Into::kReplace || (!linear.gate && !linear.then_gelu));
  HWY_DYNAMIC_DISPATCH(ProjectRows)(workers, linear, in, rows, into, out);
}

}  // namespace sordino::cpu
#endif
