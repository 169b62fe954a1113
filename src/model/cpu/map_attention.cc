// Sums attention by page, in one pass over the keys and with none over the values.
#include <algorithm>
#include <array>
#include <cmath>
#include <mutex>
#include <vector>

#include "model/cpu/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "model/cpu/map_attention.cc"
#include "base/simd.h"
#include "model/cpu/attention_task-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sordino::cpu::HWY_NAMESPACE {
namespace {

constexpr size_t kMaxBlockPages = KvFormat<int8_t>::kBlockKeys / kPageTokens;

// One query's weights over one block, relative to two to the `exponent`.
struct BlockSums {
  float exponent;
  float total;
  float foreign;
  float pages[kMaxBlockPages];
};

// The map's, padded to whole blocks.
struct KeyKinds {
  std::vector<Secret<float>> is_foreign;
  std::vector<Secret<float>> is_own;
};

template <typename T>
BlockSums SumBlock(const AttentionTile<T>& tile, size_t row, const KeyKinds& kinds, size_t first) {
  BlockSums sums{hn::GetLane(tile.exponent(row)), 0, 0, {}};
  Floats total = hn::Zero(kF);
  Floats foreign = hn::Zero(kF);
  for (size_t page = 0; page < KvFormat<T>::kBlockKeys / kPageTokens; ++page) {
    Floats own = hn::Zero(kF);
    for (size_t key = page * kPageTokens; key < (page + 1) * kPageTokens; key += kLanes) {
      const Floats weight = tile.weights(row)[key / kLanes];
      total = hn::Add(total, weight);
      foreign = hn::MulAdd(weight, hn::LoadU(kF, ct::Raw(&kinds.is_foreign[first + key])), foreign);
      own = hn::MulAdd(weight, hn::LoadU(kF, ct::Raw(&kinds.is_own[first + key])), own);
    }
    sums.pages[page] = hn::ReduceSum(kF, own);
  }
  sums.total = hn::ReduceSum(kF, total);
  sums.foreign = hn::ReduceSum(kF, foreign);
  return sums;
}

// Adds one query's blocks to its row of the map.
void AddToRow(std::span<const BlockSums> blocks, size_t block_pages, std::span<uint32_t> row) {
  Floats highest = hn::Set(kF, kNoScore);
  for (const BlockSums& block : blocks) highest = hn::Max(highest, hn::Set(kF, block.exponent));
  const auto scale_of = [&](const BlockSums& block) {
    return hn::GetLane(Exp2(hn::Sub(hn::Set(kF, block.exponent), highest)));
  };
  float total = 0;
  for (const BlockSums& block : blocks) total += block.total * scale_of(block);
  for (size_t i = 0; i < blocks.size(); ++i) {
    const float factor = scale_of(blocks[i]) * kAttentionUnit / total;
    const auto parts = [&](float sum) { return static_cast<int32_t>(std::rint(sum * factor)); };
    row[0] += parts(blocks[i].foreign);
    const std::span cells = row.subspan(1 + i * block_pages);
    for (size_t page = 0; page < std::min(block_pages, cells.size()); ++page) {
      cells[page] += parts(blocks[i].pages[page]);
    }
  }
}

template <typename T>
void MapQueries(const AttentionLayer& layer, const Task& task, std::span<const Query> queries,
                const KvPages& store, const KeyKinds& kinds, AttentionMap& map) {
  constexpr size_t kBlockPages = KvFormat<T>::kBlockKeys / kPageTokens;
  const size_t end_page = queries.back().last_key / kPageTokens + 1;
  const size_t blocks = DivideUp(end_page, kBlockPages);
  std::vector<BlockSums> sums(queries.size() * blocks, {kNoScore, 0, 0, {}});
  AttentionTile<T> tile(store);
  for (size_t i = queries.front().first_key / KvFormat<T>::kBlockKeys; i < blocks; ++i) {
    const auto heads = HeadsOf<kBlockPages>(layer, task, i * kBlockPages, end_page, store);
    const KeyBlock block{i * KvFormat<T>::kBlockKeys, heads.data()};
    for (size_t first = 0; first < queries.size(); first += kTileQueries) {
      const size_t rows = std::min(kTileQueries, queries.size() - first);
      WithRows<kTileQueries>(
          rows, [&]<size_t kRows>() { tile.template WeighBlock<kRows>(&queries[first], block); });
      for (size_t row = 0; row < rows; ++row) {
        sums[(first + row) * blocks + i] = SumBlock(tile, row, kinds, block.first_key);
      }
    }
  }
  const std::lock_guard lock(task.tally);
  for (size_t i = 0; i < queries.size(); ++i) {
    AddToRow(std::span(sums).subspan(i * blocks, blocks), kBlockPages,
             {ct::Raw(&map.cells[task.RowOf(i) * map.columns()]), map.columns()});
  }
}

}  // namespace

void MapBatch(Workers& workers, const AttentionLayer& layer, const Batch& batch,
              const Rotations& rotations, const CpuTensor& qkv, const KvPages& store,
              AttentionMap& map) {
  KeyKinds kinds{map.is_foreign, map.is_own};
  kinds.is_own.resize(RoundUp(map.is_own.size(), kMaxBlockPages * kPageTokens));
  kinds.is_foreign.resize(kinds.is_own.size());
  RunTasks(workers, layer, batch, store, [&]<typename T>(const Task& task) {
    std::array<Query, kTaskQueries> storage;
    const auto queries = std::span(storage).first(task.queries);
    LoadQueries<T>(layer, batch, rotations, qkv, store, task, queries);
    MapQueries<T>(layer, task, queries, store, kinds, map);
  });
}

}  // namespace sordino::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sordino::cpu {

HWY_EXPORT(MapBatch);

void MapAttention(Workers& workers, const AttentionLayer& layer, const Batch& batch,
                  const Rotations& rotations, const CpuTensor& qkv, const KvPages& store,
                  AttentionMap& map) {
  HWY_DYNAMIC_DISPATCH(MapBatch)(workers, layer, batch, rotations, qkv, store, map);
}

}  // namespace sordino::cpu
#endif
