// A reply in OpenAI's JSON: as server-sent events, or as one body.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "server/logprobs.h"
#include "server/reply_text.h"
#include "server/usage.h"

namespace sordino {

// For one choice. Streamed, it is Opening, a Frame for each step, and Closing. Otherwise it is Add
// for each step, and then Whole.
class ReplyWriter {
 public:
  // `options` must outlive it.
  ReplyWriter(const Detokenizer& detokenizer, const ReplyOptions& options,
              std::span<const Token> prompt, size_t index = 0);

  // The role and the prompt's ids. Empty if there is neither. Reveals: the number of ids.
  SecretText Opening();
  // Reveals: the piece's sections, and its calls' lengths. Within a section, frames have one size.
  SecretText Frame(const Step& step, const ReplyPiece& piece);
  SecretText Closing(FinishReason finish) const;

  void Add(const Step& step, const ReplyPiece& piece);
  // Reveals: the lengths of the texts, before and after escaping. Ids and logprobs are padded.
  SecretText Whole(FinishReason finish);

 private:
  // Padded pieces, and a flag for each byte.
  struct Pieces {
    void Add(const ct::RepairedText& text);
    SecretText Join();

    SecretText bytes, is_text;
  };

  void Record(const Step& step, const ReplyPiece& piece);
  SecretText TakeRecorded();
  // Each text is a JSON value, or empty to leave its member out.
  SecretText Message(SecretView content, SecretView reasoning, bool with_role);
  SecretText Choice(SecretView members, std::optional<FinishReason> finish) const;

  const ReplyOptions& options_;
  size_t index_;
  SecretText prompt_ids_;  // A member, or empty.
  LogprobsWriter logprobs_;
  std::vector<Token> ids_;
  Pieces content_, reasoning_;
  SecretText calls_;  // A list without its brackets.
  size_t call_count_ = 0;
};

// `prompt` is the first.
SecretText WholeReply(const ReplyOptions& options, std::span<const SecretText> choices,
                      std::span<const Token> prompt, const Usage& usage);
// The usage if it was asked for, and the end mark.
SecretText StreamEnd(const ReplyOptions& options, const Usage& usage);

}  // namespace sordino
