// The published documents, and their encoding in the clean room.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/result.h"
#include "cache/retriever.h"
#include "engine/document.h"
#include "engine/options.h"
#include "model/config.h"

namespace sordino {

// A document is encoded alone, behind the public preamble, so its KV holds nothing of any request.
// Its arguments must outlive it. Not thread-safe.
class Library {
 public:
  // One text of a document.
  struct Edition;

  // Some rows of an encoding. It keeps their pages, even if the document is withdrawn meanwhile.
  struct Chunk {
    std::shared_ptr<Edition> edition;
    Batch batch;
    AttentionMap map = {};
  };

  // Frees what it must so that documents can take this many pages in all.
  using MakeWay = std::function<void(size_t)>;

  Library(const EngineOptions& options, const ModelConfig& model, PagePool& pool, MakeWay make_way);

  // As Engine's.
  Status Publish(DocumentInfo info, std::span<const Token> tokens);
  bool Withdraw(const std::string& id);
  std::vector<DocumentStatus> Documents() const;
  void AddTenant() { epochs_.push_back(0); }
  void WithdrawAllOf(TenantId tenant);

  size_t pending_segments() const;
  size_t published_tokens() const;

  // Needs a pending segment. Encode the chunk and hand it to Finish before taking the next.
  Chunk NextChunk(size_t max_rows) const;
  void Finish(const Chunk& chunk);

  bool HasAny(TenantId tenant) const;
  // Among the ready documents that `tenant` may reuse. See FindMatches.
  std::vector<Match> Find(TenantId tenant, RopeRange range, std::span<const Token> prompt) const;

  // Changes whenever a document that `tenant` could reuse is withdrawn or replaced.
  uint64_t epoch(TenantId tenant) const { return epochs_[static_cast<size_t>(tenant)]; }

 private:
  using Shelf = std::map<std::string, std::shared_ptr<Edition>>;

  bool Unshelve(const std::string& id);

  const EngineOptions& options_;
  const ModelConfig& model_;
  PagePool& pool_;
  MakeWay make_way_;
  WindowHasher hasher_;
  Shelf ready_;
  Shelf pending_;
  uint64_t editions_ = 0;
  std::vector<uint64_t> epochs_;
};

}  // namespace sordino
