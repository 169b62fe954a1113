// Computes again the spliced tokens that a prompt's question attends to most. Which they are would
// give the question away, so their positions stay secret.
#pragma once

#include <deque>
#include <span>
#include <vector>

#include "engine/request.h"
#include "model/batch.h"

namespace sordino {

// It takes three rounds of rows. The first computes what is not spliced, and sums the attention of
// the prompt's last tokens. The second computes the chosen tokens, and the third the question
// again.
//
// Reveals: how many tokens are chosen.
class Repair {
 public:
  // `tokens` is at most the number of sources that are kShared.
  Repair(std::span<const Source> sources, size_t prompt_tokens, size_t tokens);

  size_t tokens() const { return count_; }

  // Adds the first `rows` of the pending rows of the first or second round.
  void Append(std::span<const Token> sequence, const std::deque<uint32_t>& pending,
              SequenceRows rows, Batch& batch);

  // Call it when a round has no rows left. Gives the next round's, and false if that is the last,
  // which is made of ordinary rows.
  bool NextRound(std::span<const Token> sequence, std::deque<uint32_t>& pending);

 private:
  void Choose(std::span<const Token> sequence);

  size_t count_;
  std::vector<uint32_t> shared_;  // The positions to choose from.
  size_t first_watched_;
  std::vector<Secret<uint32_t>> attention_;
  // Once they are chosen.
  std::vector<Token> chosen_tokens_;
  std::vector<Secret<uint32_t>> chosen_positions_;
};

}  // namespace sordino
