// The text of a reply, step by step.
#pragma once

#include <optional>

#include "engine/request.h"
#include "oblivious/utf8.h"
#include "server/completion_request.h"
#include "server/stop_filter.h"
#include "tokenizer/detokenizer.h"

namespace sordino {

enum class FinishReason { kStop, kLength };

inline const char* FinishReasonName(FinishReason reason) {
  return reason == FinishReason::kStop ? "stop" : "length";
}

// What one step adds to a reply.
struct ReplyPiece {
  ct::RepairedText text;    // In a buffer of one size for the whole reply.
  Secret<uint32_t> offset;  // The characters that earlier tokens began.
  std::optional<FinishReason> finish;
};

// Detokenizes, cuts at stop strings, and holds back unfinished characters.
//
// Reveals: at which step the reply ends, and whether by a stop.
class ReplyText {
 public:
  ReplyText(const Detokenizer& detokenizer, const ReplyOptions& options)
      : detokenizer_(detokenizer), special_tokens_(options.special_tokens), stops_(options.stops) {
    if (options.api == Api::kChat) start_.emplace(detokenizer);
  }

  // `step` has a token, and no earlier piece had a `finish`.
  ReplyPiece Add(const Step& step);

 private:
  const Detokenizer& detokenizer_;
  SpecialTokens special_tokens_;
  StopFilter stops_;
  std::optional<TextStart> start_;  // A text completion goes on from its prompt instead.
  ct::Utf8Repairer repairer_;
  Secret<uint32_t> characters_;
};

}  // namespace sordino
