// A reply in OpenAI's JSON: as server-sent events, or as one body.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "server/completion_request.h"
#include "server/logprobs.h"
#include "server/reply_text.h"
#include "server/usage.h"

namespace sordino {

// A streamed reply is Opening, a Frame for each step, and Closing. Any other is Add for each step,
// and then Whole.
class ReplyWriter {
 public:
  // `options` must outlive it.
  ReplyWriter(const Detokenizer& detokenizer, const ReplyOptions& options,
              std::span<const Token> prompt);

  // The role and the prompt's ids. Empty if there is neither. Reveals: the number of ids.
  SecretText Opening() const;
  // Reveals: nothing. All frames of a reply have one size.
  SecretText Frame(const Step& step, const ReplyPiece& piece);
  // The finish reason, the usage if it was asked for, and the end mark.
  SecretText Closing(FinishReason finish, const Usage& usage) const;

  void Add(const Step& step, const ReplyPiece& piece);
  // Reveals: the length of the text, before and after escaping. Ids and logprobs are padded.
  SecretText Whole(FinishReason finish, const Usage& usage);

 private:
  void Record(const Step& step, const ReplyPiece& piece);
  SecretText TakeRecorded();
  SecretText Content(SecretView string, bool with_role) const;
  SecretText Choices(SecretView members, std::optional<FinishReason> finish,
                     bool with_prompt) const;
  SecretText Event(SecretView choices, std::string_view usage = "null") const;

  const ReplyOptions& options_;
  std::string head_;       // The members that each object begins with.
  SecretText prompt_ids_;  // A member, or empty.
  LogprobsWriter logprobs_;
  std::vector<Token> ids_;
  SecretText text_, is_text_;  // The padded pieces, and a flag for each byte.
};

}  // namespace sordino
