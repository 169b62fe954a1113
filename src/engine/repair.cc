#include "engine/repair.h"

#include <algorithm>
#include <numeric>

#include "oblivious/compact.h"
#include "oblivious/highest.h"

namespace sordino {
namespace {

using Word = Secret<uint32_t>;

constexpr size_t kMaxWatchedTokens = 32;

}  // namespace

Repair::Repair(std::span<const Source> sources, size_t prompt_tokens, size_t tokens)
    : count_(tokens), attention_(prompt_tokens) {
  for (uint32_t position = 0; position < prompt_tokens; ++position) {
    if (sources[position] == Source::kShared) shared_.push_back(position);
  }
  first_watched_ =
      std::max<size_t>(shared_.back() + 1 + kMaxWatchedTokens, prompt_tokens) - kMaxWatchedTokens;
}

void Repair::Append(std::span<const Token> sequence, const std::deque<uint32_t>& pending,
                    SequenceRows rows, Batch& batch) {
  const bool is_chosen = !chosen_tokens_.empty();
  if (is_chosen) {
    rows.hidden_positions = std::span(chosen_positions_).subspan(pending.front(), rows.rows);
    rows.first_hidden = shared_.front();
  } else {
    rows.attention = attention_;
    rows.first_watched = first_watched_;
  }
  batch.sequences.push_back(rows);
  for (size_t i = 0; i < rows.rows; ++i) {
    batch.tokens.push_back(is_chosen ? chosen_tokens_[pending[i]] : sequence[pending[i]]);
    batch.positions.push_back(is_chosen ? shared_.back() : pending[i]);
  }
}

bool Repair::NextRound(std::span<const Token> sequence, std::deque<uint32_t>& pending) {
  const bool is_second = chosen_tokens_.empty();
  if (is_second) Choose(sequence);
  const size_t first = is_second ? 0 : first_watched_;
  pending.resize((is_second ? count_ : sequence.size()) - first);
  std::iota(pending.begin(), pending.end(), first);
  return is_second;
}

void Repair::Choose(std::span<const Token> sequence) {
  std::vector<Word> scores;
  for (const uint32_t position : shared_) {
    scores.push_back(attention_[position]);
    chosen_tokens_.push_back(sequence[position]);
    chosen_positions_.emplace_back(position);
  }
  const SecretText flags = ct::FlagHighest(scores, count_);
  ct::Compact(chosen_tokens_, flags);
  ct::Compact(chosen_positions_, flags);
}

}  // namespace sordino
