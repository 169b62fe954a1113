#include "tokenizer/bpe.h"

#include <algorithm>

#include "base/parallel.h"
#include "tokenizer/matcher.h"
#include "tokenizer/merge_forest.h"

namespace sordino::tokenizer {
namespace {

// A shorter text is done before other threads would have woken.
constexpr size_t kBytesPerThread = 16 << 10;

// One for each cell that goes on with the piece of the cell before it, and a zero after them.
SecretText Joins(std::span<const Cell> cells) {
  SecretText joins(cells.size() + 1);
  for (size_t i = 1; i < cells.size(); ++i) {
    joins[i] = SecretByte((cells[i - 1] & cells[i]) >> kTextBit & ~(cells[i] >> kStartBit) & 1);
  }
  return joins;
}

}  // namespace

Result<std::unique_ptr<Merger>> Bpe::Compile(const BpeModel& model, size_t threads) {
  const std::vector<ForestNode> nodes = BuildForest(model);
  if (nodes.empty() || nodes.size() > kNumberMask) {
    return Fail("the tokenizer must have 1 to {} tokens that text can give", kNumberMask);
  }
  std::vector<Key> keys;
  std::vector<uint32_t> ids;
  for (const ForestNode& node : nodes) {
    keys.push_back({model.spellings[node.id], NodeRecord(node, static_cast<uint32_t>(ids.size()))});
    ids.push_back(node.id);
  }
  auto bpe = std::make_unique<Bpe>();
  bpe->tables_ = KeyTables::Build(keys, kNodeRecordWords);
  bpe->lengths_ = Lengths(model, nodes, bpe->tables_);
  bpe->ids_ = ct::WordTable(ids);
  bpe->threads_ = std::max<size_t>(threads, 1);
  return bpe;
}

Words Bpe::LastTokens(const Text& text) const {
  const std::span<const Cell> cells = text.cells;
  const SecretText joins = Joins(cells);
  Plane rooms = RunLengths({joins.data(), cells.size()});
  SecretByte* room = rooms.data();
  for (size_t i = 0; i < cells.size(); ++i) room[i] += SecretByte(cells[i] >> kTextBit & 1);
  const Plane piece_lengths(
      Tabulate(cells.size(), [&](size_t i) { return room[i] & (joins[i + 1] - 1); }));
  const Haystack haystack(BytesOf(cells, 0), std::move(rooms));

  std::vector<Matcher> matchers;
  const size_t threads = std::clamp<size_t>(cells.size() / kBytesPerThread, 1, threads_);
  matchers.reserve(threads);
  while (matchers.size() < threads) matchers.emplace_back(tables_, haystack);
  Words choices(kMaxKeyBytes + haystack.padded_size());
  const size_t block_size = matchers.front().block_size();
  for (size_t start = 0; start < cells.size(); start += threads * block_size) {
    const auto first = [&](size_t k) { return start + k * block_size; };
    size_t count = threads;
    while (first(count - 1) >= cells.size()) --count;
    ParallelFor(threads, count, [&](size_t k, size_t) { matchers[k].Search(first(k)); });
    for (size_t k = 0; k < count; ++k) {
      ChooseLastTokens(lengths_, matchers[k], piece_lengths.data() + first(k),
                       &choices[kMaxKeyBytes + first(k)]);
    }
  }
  return choices;
}

void Bpe::Encode(Text& text, const Encoder::OnChunk& /*on_chunk*/) const {
  const Words choices = LastTokens(text);

  // Walks back from the end, and leaves each token's number in the cell of its first byte. `token`
  // is a choice whose length counts down.
  constexpr uint32_t kOneByte = 1U << kNumberBits;
  const std::span<Cell> cells = text.cells;
  SecretText keep(cells.size());
  Word token;
  for (size_t i = cells.size(); i-- > 0;) {
    token = ct::Select(ct::Less(token, 2 * kOneByte), choices[kMaxKeyBytes + i], token - kOneByte);
    const ct::Mask added = Has(cells[i], kAddedBit);
    keep[i] = (ct::Equal(token >> kNumberBits, 1) | added).Bit<uint8_t>();
    cells[i] = ct::Select(added, cells[i], (token & kNumberMask) << kIdShift);
  }
  // The forward pass that follows shows the number of tokens.
  text.Resize(Declassify(text.Keep(keep), Reveal::kLength));

  const Words ids =
      ids_.LookUp(Tabulate(text.size(), [&](size_t i) { return text.cells[i] >> kIdShift; }));
  for (size_t i = 0; i < ids.size(); ++i) {
    text.cells[i] = ct::Select(Has(text.cells[i], kAddedBit), text.cells[i] >> kIdShift, ids[i]);
  }
}

}  // namespace sordino::tokenizer
