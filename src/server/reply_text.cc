#include "server/reply_text.h"

namespace sordino {

ReplyPiece ReplyText::Add(const Step& step) {
  const bool is_eos = step.finish == Finish::kEos;
  PaddedText token = is_eos ? PaddedText{SecretText(detokenizer_.max_token_bytes()), 0}
                            : detokenizer_.Decode({&step.chosen.token, 1}, special_tokens_);
  if (start_) token = start_->Trim(std::move(token));
  ReplyPiece piece;
  piece.offset = characters_;
  characters_ += token.length;
  for (const SecretByte byte : token.bytes) characters_ -= ct::IsContinuation(byte).Bit<uint32_t>();

  const StopFilter::Passed passed = stops_.Push(token, step.finish.has_value());
  // The host sees generation end.
  if (Declassify(passed.stopped, Reveal::kEndOfReply) || is_eos) {
    piece.finish = FinishReason::kStop;
  } else if (step.finish) {
    piece.finish = FinishReason::kLength;
  }
  piece.text =
      repairer_.Push(passed.text.bytes, passed.text.length, ct::Mask(piece.finish.has_value()));
  return piece;
}

}  // namespace sordino
