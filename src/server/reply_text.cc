#include "server/reply_text.h"

namespace sordino {

ReplyText::ReplyText(const Detokenizer& detokenizer, const ReplyOptions& options)
    : detokenizer_(detokenizer), options_(options), stops_(options.stops) {
  if (options.api == Api::kChat || options.echo) start_.emplace(detokenizer);
  const Dialect& dialect = options.dialect;
  if (dialect.reasoning != Reasoning::kNever || dialect.calls != CallStyle::kNone)
    splitter_.emplace(dialect);
}

PaddedText ReplyText::Decode(Token token) {
  PaddedText text = detokenizer_.Decode({&token, 1}, options_.special_tokens);
  if (options_.dialect.calls == CallStyle::kListed &&
      text.bytes.size() >= kListedCallsMark.size()) {
    // Mistral's mark is a special token, and must not be skipped.
    const PaddedText kept = detokenizer_.Decode({&token, 1}, SpecialTokens::kKeep);
    const ct::Mask is_mark = ct::Equal(SecretView(kept.bytes).first(kListedCallsMark.size()),
                                       ct::View(kListedCallsMark));
    for (size_t i = 0; i < text.bytes.size(); ++i)
      text.bytes[i] = ct::Select(is_mark, kept.bytes[i], text.bytes[i]);
    text.length = ct::Select(is_mark, kept.length, text.length);
  }
  if (start_) text = start_->Trim(std::move(text));
  characters_ += text.length;
  for (const SecretByte byte : text.bytes) characters_ -= ct::IsContinuation(byte).Bit<uint32_t>();
  return text;
}

ReplyPiece ReplyText::Echo(Token token) {
  ReplyPiece piece{{}, characters_, {}, true};
  const PaddedText text = Decode(token);
  piece.content = repairer_.Push(text.bytes, text.length);
  return piece;
}

ReplyPiece ReplyText::Add(const Step& step) {
  const bool is_eos = step.finish == Finish::kEos;
  ReplyPiece piece{{}, characters_};
  const PaddedText token = is_eos ? PaddedText{SecretText(detokenizer_.max_token_bytes()), 0}
                                  : Decode(step.chosen.token);
  const StopFilter::Passed passed = stops_.Push(token, step.finish.has_value());
  // The host sees generation end.
  if (Declassify(passed.stopped, Reveal::kEndOfReply) || is_eos) {
    piece.finish = FinishReason::kStop;
  } else if (step.finish) {
    piece.finish = FinishReason::kLength;
  }
  piece.content =
      repairer_.Push(passed.text.bytes, passed.text.length, ct::Mask(piece.finish.has_value()));
  if (!splitter_) return piece;

  static_cast<Sections&>(piece) = splitter_->Push(piece.content, piece.finish.has_value());
  has_calls_ |= !piece.calls.empty();
  if (has_calls_ && options_.dialect.is_one_call) {
    piece.calls.resize(1);
    piece.finish = FinishReason::kStop;
  }
  if (has_calls_ && piece.finish == FinishReason::kStop) piece.finish = FinishReason::kToolCalls;
  return piece;
}

}  // namespace sordino
