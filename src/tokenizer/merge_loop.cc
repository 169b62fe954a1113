#include "tokenizer/merge_loop.h"

#include <algorithm>

#include "oblivious/utf8.h"
#include "oram/replica_pool.h"

namespace sordino::tokenizer {
namespace {

using Query = TokenTable::Query;

constexpr size_t kAccessesPerToken = 3;  // Of prose. Code and other scripts take a few more.
constexpr size_t kMaxPoolBytes = 120'000'000;
constexpr size_t kMaxBuilders = 4;

// This back end hides its table's addresses, and not its control flow.
bool Shows(ct::Mask condition) { return Declassify(condition, Reveal::kMergeLoop); }

ct::WordTable TableOfBytes(const BpeModel& model) {
  // With ignore_merges it matters where the pattern's pieces end, so there are no other cuts.
  std::vector<uint32_t> entries(256, model.ignore_merges ? 0 : kIdLimit);
  for (uint32_t id = 0; id < model.spellings.size(); ++id) {
    const std::string& bytes = model.spellings[id];
    if (bytes.size() == 1) {
      uint32_t& entry = entries[static_cast<uint8_t>(bytes[0])];
      entry = (entry & kIdLimit) | id;
    }
    for (size_t i = 1; i < bytes.size(); ++i) {
      if (bytes[i] == ' ') entries[static_cast<uint8_t>(bytes[i - 1])] &= ~kIdLimit;
    }
  }
  return ct::WordTable(entries);
}

// Some whole pieces. Each part is known by its first cell, and holds its id in `ids`.
class Chunk {
 public:
  // The last of `borders` is the number of cells.
  Chunk(const TokenTable& table, oram::BlockReader& reader, std::span<const Cell> cells,
        std::span<Word> ids, std::span<const uint32_t> borders)
      : table_(table),
        reader_(reader),
        cells_(cells),
        ids_(ids),
        prefixes_(table.Prefixes(cells)),
        parts_(cells.size()) {
    for (size_t i = 1; i < borders.size(); ++i) pieces_.push_back({borders[i - 1], borders[i]});
  }

  // False if `goes_on` says so first.
  bool Merge(bool starts_from_characters, const std::function<bool()>& goes_on) {
    TakeWholePieces();
    for (const Piece& piece : pieces_) {
      for (uint32_t i = piece.first; i < piece.end; ++i) parts_[i] = {i - 1, i + 1};
    }
    if (starts_from_characters) JoinCharacters();
    for (Piece& piece : pieces_) {
      for (uint32_t i = piece.first; i < piece.end; i = parts_[i].end) AskForMerge(piece, i);
    }
    std::vector<Piece*> active = Tabulate(pieces_.size(), [&](size_t i) { return &pieces_[i]; });
    for (size_t round = 1; !active.empty(); ++round) {
      if (round % MergeLoop::kChunkCells == 0 && !goes_on()) return false;
      Resolve([](Piece& piece, const Query& query, const TokenTable::Answer& answer) {
        piece.heap.push_back({query, Secret<uint64_t>(answer.rank) << 32 | query.first, answer.id});
        std::ranges::push_heap(piece.heap, ComesLater);
      });
      std::erase_if(active, [&](Piece* piece) { return !MergeBest(*piece); });
    }
    return true;
  }

  size_t EndOf(size_t part) const { return parts_[part].end; }

 private:
  struct Part {
    uint32_t before;
    uint32_t end;  // Zero once it has merged into the one before.
  };
  struct Candidate {
    Query place;
    Secret<uint64_t> order;
    Word id;
  };
  struct Piece {
    uint32_t first, end;
    std::vector<Candidate> heap = {};
  };

  static bool ComesLater(const Candidate& a, const Candidate& b) {
    return Shows(ct::Less(b.order, a.order));
  }

  void Ask(Piece& piece, Query query) {
    if (query.end - query.first > table_.longest_token()) return;
    queries_.push_back(query);
    askers_.push_back(&piece);
  }

  void AskForMerge(Piece& piece, uint32_t left) {
    const uint32_t right = parts_[left].end;
    if (right < piece.end) Ask(piece, {left, right, parts_[right].end});
  }

  template <typename OnFound>
  void Resolve(const OnFound& on_found) {
    const std::vector<TokenTable::Answer> answers = table_.LookUp(queries_, prefixes_, reader_);
    for (size_t i = 0; i < answers.size(); ++i) {
      if (Shows(answers[i].is_found)) on_found(*askers_[i], queries_[i], answers[i]);
    }
    queries_.clear();
    askers_.clear();
  }

  void Join(const Piece& piece, const Query& place, Word id) {
    ids_[place.first] = id;
    parts_[place.border].end = 0;
    parts_[place.first].end = place.end;
    if (place.end < piece.end) parts_[place.end].before = place.first;
  }

  // Most pieces are one token, and merging would only find that out.
  void TakeWholePieces() {
    for (Piece& piece : pieces_) {
      if (piece.end - piece.first == 1) parts_[piece.first].end = piece.end;
      if (piece.end - piece.first > 1) Ask(piece, {piece.first, piece.first, piece.end});
    }
    Resolve([&](Piece& piece, const Query& query, const auto& answer) {
      Join(piece, query, answer.id);
    });
    std::erase_if(pieces_, [&](const Piece& piece) { return parts_[piece.first].end != 0; });
  }

  // The bytes of a character that is no token stay apart, and merge with nothing.
  void JoinCharacters() {
    for (Piece& piece : pieces_) {
      for (uint32_t first = piece.first, end = 0; first < piece.end; first = end) {
        end = first + 1;
        while (end < piece.end && Shows(ct::IsContinuation(SecretByte(cells_[end])))) ++end;
        if (end - first > 1) Ask(piece, {first, first, end});
      }
    }
    Resolve([&](Piece& piece, const Query& query, const auto& answer) {
      Join(piece, query, answer.id);
    });
  }

  // False if nothing is left to merge.
  bool MergeBest(Piece& piece) {
    while (!piece.heap.empty()) {
      std::ranges::pop_heap(piece.heap, ComesLater);
      const auto [place, order, id] = piece.heap.back();
      piece.heap.pop_back();
      if (parts_[place.first].end != place.border || parts_[place.border].end != place.end)
        continue;
      Join(piece, place, id);
      if (place.first > piece.first) AskForMerge(piece, parts_[place.first].before);
      AskForMerge(piece, place.first);
      return true;
    }
    return false;
  }

  const TokenTable& table_;
  oram::BlockReader& reader_;
  std::span<const Cell> cells_;
  std::span<Word> ids_;
  std::vector<ct::Residue> prefixes_;
  std::vector<Part> parts_;
  std::vector<Piece> pieces_;
  std::vector<Query> queries_;  // For the next batch.
  std::vector<Piece*> askers_;
};

// Where the pieces of the chunk that starts here begin, and where it ends. A cell that is not text
// is a piece of its own. `entries` are the bytes'.
std::vector<uint32_t> NextBorders(std::span<const Cell> cells, std::span<const Word> entries) {
  std::vector<uint32_t> borders = {0};
  for (uint32_t i = 1; borders.back() < std::min(cells.size(), MergeLoop::kChunkCells); ++i) {
    if (i == cells.size() ||
        Shows(~Has(cells[i - 1] & cells[i], kTextBit) | Has(cells[i], kStartBit) |
              (IsByte(cells[i], ' ') & Has(entries[i - 1], kIdBits)))) {
      borders.push_back(i);
    }
  }
  return borders;
}

}  // namespace

MergeLoop::MakeStore MergeLoop::Pooled(const TokenizerOptions& options) {
  oram::PoolOptions pool{.burst_accesses = options.longest_tokens * kAccessesPerToken,
                         .max_bytes = kMaxPoolBytes,
                         .builders = std::clamp<size_t>(options.threads, 1, kMaxBuilders)};
  if (const auto& pace = options.prefill_seconds_per_token) {
    pool.seconds_per_access = [pace] { return pace() / kAccessesPerToken; };
  }
  return [pool](const oram::BlockTable& table) {
    return std::make_unique<oram::ReplicaPool>(table, pool);
  };
}

MergeLoop::MergeLoop(const BpeModel& model, const MakeStore& make_store)
    : table_(model),
      starts_from_characters_(model.starts_from_characters),
      bytes_(TableOfBytes(model)),
      store_(make_store(table_.blocks())) {}

void MergeLoop::Encode(Text& text, const Encoder::OnChunk& on_chunk) const {
  const std::unique_ptr<oram::BlockReader> reader = store_->Open();
  Words entries =
      bytes_.LookUp(Tabulate(text.size(), [&](size_t i) { return text.cells[i] & 0xFF; }));
  Text tokens;
  const auto goes_on = [&] { return !on_chunk || on_chunk(tokens.cells); };
  for (size_t first = 0; first < text.size();) {
    const std::vector<uint32_t> borders =
        NextBorders(std::span(text.cells).subspan(first), std::span(entries).subspan(first));
    const std::span cells = std::span(text.cells).subspan(first, borders.back());
    const std::span ids = std::span(entries).subspan(first, cells.size());
    Chunk chunk(table_, *reader, cells, ids, borders);
    if (!chunk.Merge(starts_from_characters_, goes_on)) break;
    for (size_t i = 0; i < cells.size(); i = chunk.EndOf(i)) {
      const ct::Mask is_added = Has(cells[i], kAddedBit);
      if (!Shows(is_added | Has(cells[i], kTextBit))) continue;
      tokens.cells.push_back(ct::Select(is_added, cells[i] >> kIdShift, ids[i] & (kIdLimit - 1)));
      if (!text.origins.empty()) tokens.origins.push_back(text.origins[first + i]);
    }
    first += cells.size();
    if (first < text.size() && !goes_on()) break;
  }
  text = std::move(tokens);
}

}  // namespace sordino::tokenizer
