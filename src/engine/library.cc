#include "engine/library.h"

#include <algorithm>
#include <ranges>

#include "base/numbers.h"

namespace sordino {

struct Library::Edition {
  DocumentInfo info;
  size_t tokens;
  uint64_t number;  // Editions are encoded in this order.
  std::vector<Segment> segments = {};
  size_t encoded_segments = 0;
};

namespace {

struct Piece {
  std::span<const Token> tokens;
  RopeRange rope_range;
};

// Equal pieces that each fit a context, once for each RoPE range that requests can reach.
Result<std::vector<Piece>> Cut(std::span<const Token> tokens, const EngineOptions& options,
                               const ModelConfig& model) {
  const size_t longest = options.budget.max_context;
  std::vector<size_t> contexts = {std::min(longest, model.rope.short_range_tokens)};
  if (longest > contexts[0]) contexts.push_back(longest);

  std::vector<Piece> pieces;
  for (const size_t context : contexts) {
    if (context < options.clean_room.preamble.size() + 2 * kLeastMatchTokens) {
      return Fail("a context of {} tokens is too short for documents", context);
    }
    const size_t count = DivideUp(tokens.size(), context - options.clean_room.preamble.size());
    for (size_t i = 0; i < count; ++i) {
      const size_t first = i * tokens.size() / count;
      const size_t end = (i + 1) * tokens.size() / count;
      pieces.push_back({tokens.subspan(first, end - first), model.RangeOf(context)});
    }
  }
  return pieces;
}

bool MayReuse(TenantId tenant, const DocumentInfo& info) {
  return info.audience.value_or(tenant) == tenant;
}

}  // namespace

Library::Library(const EngineOptions& options, const ModelConfig& model, PagePool& pool,
                 MakeWay make_way)
    : options_(options),
      model_(model),
      pool_(pool),
      make_way_(std::move(make_way)),
      epochs_(options.tenants) {}

Status Library::Publish(DocumentInfo info, std::span<const Token> tokens) {
  const auto has_it = [&](const Shelf& shelf) {
    const auto found = shelf.find(info.id);
    return found != shelf.end() && found->second->info.digest == info.digest &&
           found->second->info.audience == info.audience;
  };
  if (has_it(ready_)) pending_.erase(info.id);
  if (has_it(ready_) || has_it(pending_)) return {};
  if (tokens.size() < kLeastMatchTokens) {
    return Fail("the text has {} tokens, and a match needs at least {}", tokens.size(),
                kLeastMatchTokens);
  }

  SORDINO_ASSIGN(const std::vector<Piece> pieces, Cut(tokens, options_, model_));
  const size_t preamble = options_.clean_room.preamble.size();
  size_t pages = 0;
  for (const Piece& piece : pieces) pages += DivideUp(preamble + piece.tokens.size(), kPageTokens);
  const size_t room = options_.budget.max_document_pages() - pool_.held(Holder::kDocument);
  if (pages > room) {
    Error error = Fail(
        "the text needs {} tokens of cache, but {} are left for documents; raise "
        "--cache-memory or delete a document",
        pages * kPageTokens, room * kPageTokens);
    error.is_lack_of_room = true;
    return error;
  }

  make_way_(pool_.held(Holder::kDocument) + pages);
  auto edition = std::make_shared<Edition>(Edition{std::move(info), tokens.size(), editions_++});
  for (const Piece& piece : pieces) {
    edition->segments.push_back({{piece.tokens.begin(), piece.tokens.end()},
                                 hasher_.Anchors(piece.tokens),
                                 piece.rope_range,
                                 PageLease(pool_, Holder::kDocument),
                                 preamble});
    edition->segments.back().kv.Cover(preamble + piece.tokens.size());
  }
  const std::string& id = edition->info.id;
  // Those who lose a document must lose it now, and not once its successor is ready.
  if (const auto old = ready_.find(id);
      old != ready_.end() && old->second->info.audience != edition->info.audience) {
    Unshelve(id);
  }
  pending_[id] = edition;
  return {};
}

bool Library::Withdraw(const std::string& id) {
  const bool was_pending = pending_.erase(id) != 0;
  return Unshelve(id) || was_pending;
}

void Library::WithdrawAllOf(TenantId tenant) {
  for (const DocumentStatus& document : Documents()) {
    if (document.info.audience == tenant) Withdraw(document.info.id);
  }
}

bool Library::Unshelve(const std::string& id) {
  const auto shelved = ready_.extract(id);
  if (!shelved) return false;
  for (uint32_t tenant = 0; tenant < epochs_.size(); ++tenant) {
    if (MayReuse(TenantId{tenant}, shelved.mapped()->info)) ++epochs_[tenant];
  }
  return true;
}

std::vector<DocumentStatus> Library::Documents() const {
  Shelf newest = pending_;
  newest.insert(ready_.begin(), ready_.end());
  std::vector<DocumentStatus> documents;
  for (const auto& [id, edition] : newest) {
    const auto state = pending_.contains(id) ? DocumentState::kEncoding : DocumentState::kReady;
    documents.push_back({edition->info, edition->tokens, state, {}});
  }
  return documents;
}

size_t Library::pending_segments() const {
  size_t segments = 0;
  for (const auto& [id, edition] : pending_) {
    segments += edition->segments.size() - edition->encoded_segments;
  }
  return segments;
}

size_t Library::published_tokens() const {
  size_t tokens = 0;
  for (const auto& [id, edition] : ready_) tokens += edition->tokens;
  return tokens;
}

Library::Chunk Library::NextChunk(size_t max_rows) const {
  Chunk chunk{std::ranges::min(pending_ | std::views::values, {}, &Edition::number), {}};
  const Segment& segment = chunk.edition->segments[chunk.edition->encoded_segments];
  const size_t first = segment.annotation.rows();
  const size_t end = std::min(first + max_rows, segment.first_position + segment.tokens.size());
  chunk.batch.sequences.push_back({segment.kv.pages(), end - first, segment.rope_range});
  for (size_t position = first; position < end; ++position) {
    chunk.batch.positions.push_back(position);
    chunk.batch.tokens.push_back(position < segment.first_position
                                     ? options_.clean_room.preamble[position]
                                     : segment.tokens[position - segment.first_position]);
  }
  chunk.map = options_.clean_room.NewMap(end);
  return chunk;
}

void Library::Finish(const Chunk& chunk) {
  Edition& edition = *chunk.edition;
  const std::string& id = edition.info.id;
  const auto pending = pending_.find(id);
  if (pending == pending_.end() || pending->second != chunk.edition) return;

  Segment& segment = edition.segments[edition.encoded_segments];
  for (size_t row = 0; row < chunk.batch.tokens.size(); ++row) {
    const bool is_preamble = chunk.batch.positions[row] < segment.first_position;
    segment.annotation.Append(chunk.map.Row(row).first(is_preamble ? 0 : chunk.map.columns()));
  }
  if (segment.annotation.rows() < segment.first_position + segment.tokens.size()) return;
  if (++edition.encoded_segments < edition.segments.size()) return;
  Unshelve(id);
  ready_.insert(pending_.extract(pending));
}

bool Library::HasAny(TenantId tenant) const {
  return std::ranges::any_of(ready_ | std::views::values,
                             [&](const auto& edition) { return MayReuse(tenant, edition->info); });
}

std::vector<Match> Library::Find(TenantId tenant, RopeRange range,
                                 std::span<const Token> prompt) const {
  std::vector<const Segment*> segments;
  for (const auto& [id, edition] : ready_) {
    if (!MayReuse(tenant, edition->info)) continue;
    for (const Segment& segment : edition->segments) {
      if (segment.rope_range == range) segments.push_back(&segment);
    }
  }
  return FindMatches(hasher_, segments, prompt);
}

}  // namespace sordino
