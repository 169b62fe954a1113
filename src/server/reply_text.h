// The text of a reply, step by step.
#pragma once

#include <optional>

#include "engine/request.h"
#include "oblivious/utf8.h"
#include "server/reply_options.h"
#include "server/sections.h"
#include "server/stop_filter.h"
#include "tokenizer/detokenizer.h"

namespace sordino {

enum class FinishReason { kStop, kLength, kToolCalls };

// What one step adds to a reply.
struct ReplyPiece : Sections {
  Secret<uint32_t> offset;  // The characters that earlier tokens began.
  std::optional<FinishReason> finish = {};
  bool is_echo = false;
};

// Detokenizes, cuts at stop strings, holds back unfinished characters, and parts the sections.
//
// Reveals: at which step the reply ends, whether by a stop, and what SectionSplitter does.
class ReplyText {
 public:
  // `options` must outlive it.
  ReplyText(const Detokenizer& detokenizer, const ReplyOptions& options);

  // A token of the prompt. They all come before the first step.
  ReplyPiece Echo(Token token);
  // `step` has a token, and no earlier piece had a `finish`.
  ReplyPiece Add(const Step& step);

 private:
  // Counts its characters too.
  PaddedText Decode(Token token);

  const Detokenizer& detokenizer_;
  const ReplyOptions& options_;
  StopFilter stops_;
  std::optional<TextStart> start_;  // Empty where the text goes on from a prompt that it lacks.
  ct::Utf8Repairer repairer_;
  std::optional<SectionSplitter> splitter_;
  Secret<uint32_t> characters_;
  bool has_calls_ = false;
};

}  // namespace sordino
