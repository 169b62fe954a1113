// The CPU's kernels, each in the file of its name. Device says what they compute.
#pragma once

#include <span>

#include "model/cpu/kv_pages.h"
#include "model/cpu/packed_linear.h"
#include "model/cpu/tensor.h"
#include "model/cpu/workers.h"
#include "model/device.h"

namespace sordino::cpu {

void Embed(Workers& workers, const PackedLinear& table, std::span<const Token> tokens, float scale,
           CpuTensor& out);

void Project(Workers& workers, const PackedLinear& linear, const CpuTensor& in, size_t rows,
             Device::Into into, CpuTensor& out);

void AddNormed(Workers& workers, const RmsNorm& norm, const CpuTensor& in, size_t rows,
               CpuTensor& out);

void AddThenNorm(Workers& workers, const LayerNorm& norm, const CpuTensor& in, size_t rows,
                 CpuTensor& out);

void StoreKv(Workers& workers, const AttentionLayer& layer, const Batch& batch,
             const Rotations& rotations, const CpuTensor& qkv, KvPages& store);

// StoreKv for one sequence whose positions are hidden. Its rows start at `first_row`.
void ScatterKv(Workers& workers, const AttentionLayer& layer, const Batch& batch,
               const SequenceRows& sequence, size_t first_row, const Rotations& rotations,
               const CpuTensor& qkv, KvPages& store);

void MoveKv(Workers& workers, KvRange from, KvRange to, size_t tokens,
            std::span<const Rotations* const> rotations, KvPages& store);

void Attend(Workers& workers, const AttentionLayer& layer, const Batch& batch,
            const Rotations& rotations, const CpuTensor& qkv, const KvPages& store, CpuTensor& out);

void MapAttention(Workers& workers, const AttentionLayer& layer, const Batch& batch,
                  const Rotations& rotations, const CpuTensor& qkv, const KvPages& store,
                  AttentionMap& map);

Sampled Sample(const float* logits, size_t vocabulary_size, const SampleJob& job);

}  // namespace sordino::cpu
