// The `logprobs` member of a choice, in OpenAI's form for chats or its older one for text.
#pragma once

#include "engine/request.h"
#include "server/reply_options.h"
#include "tokenizer/detokenizer.h"

namespace sordino {

// Reveals: the number of steps and of tokens in each. Every step takes the same room.
class LogprobsWriter {
 public:
  LogprobsWriter(const Detokenizer& detokenizer, const ReplyOptions& options)
      : detokenizer_(detokenizer),
        api_(options.api),
        names_by_id_(options.return_tokens_as_token_ids),
        lacks_logprob_(options.echo) {}

  // `offset` is where the step's token begins in the reply, in characters.
  void Add(const Step& step, Secret<uint32_t> offset);

  // The value for the steps added since the last call.
  SecretText Take();

 private:
  PaddedText Decode(Token token) const;
  SecretText Name(Token token, const PaddedText& bytes) const;
  SecretText ChatMembers(const ScoredToken& scored) const;
  void AddToChat(const Step& step);
  void AddToText(const Step& step, Secret<uint32_t> offset);

  const Detokenizer& detokenizer_;
  Api api_;
  bool names_by_id_;
  bool lacks_logprob_;  // Nothing predicts a prompt's first token.
  // Lists without their brackets. A chat has only the first.
  SecretText tokens_, logprobs_, tops_, offsets_;
};

}  // namespace sordino
