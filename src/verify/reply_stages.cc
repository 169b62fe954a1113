#include "verify/reply_stages.h"

#include <memory>

#include "server/reply_writer.h"
#include "verify/inputs.h"

namespace sordino::verify {
namespace {

// A step takes a token, and one that was likelier.
constexpr size_t kStepTokens = 2;

uint32_t IdLimit(const Detokenizer& detokenizer) {
  return static_cast<uint32_t>(detokenizer.vocabulary_size());
}

Step StepOf(std::span<const Token> tokens) {
  const auto scored = [](Token token) {
    return ScoredToken{token, static_cast<float>(static_cast<int32_t>(token.raw())) * -0.01F};
  };
  return {scored(tokens[0]), {scored(tokens[1])}, std::nullopt};
}

// Each run copies the writer.
struct Reply {
  Reply(const Detokenizer& detokenizer, Api api, bool stream)
      : options{.api = api,
                .head = R"("model":"tiny")",
                .stops = {Classify("\x01 never said")},
                .stream = stream,
                .logprobs = true,
                .return_token_ids = true,
                .return_tokens_as_token_ids = !stream},
        writer(detokenizer, options, {}) {}

  ReplyOptions options;
  ReplyWriter writer;
};

std::vector<std::shared_ptr<Reply>> Replies(const Detokenizer& detokenizer, bool stream) {
  return {std::make_shared<Reply>(detokenizer, Api::kChat, stream),
          std::make_shared<Reply>(detokenizer, Api::kText, stream)};
}

}  // namespace

Stage Detokenizing(const Detokenizer& detokenizer) {
  return {Ids(20, IdLimit(detokenizer)), [&detokenizer](SecretView input) {
            SecretText output;
            for (const auto special : {SpecialTokens::kKeep, SpecialTokens::kSkip}) {
              const PaddedText text =
                  TextStart(detokenizer).Trim(detokenizer.Decode(ViewAs<uint32_t>(input), special));
              Append(output, ct::Utf8Repairer().Push(text.bytes, text.length).bytes);
            }
            return output;
          }};
}

Stage StopStrings() {
  // Two stop strings, then pieces that each end with their length. One text stops in its last
  // piece, one keeps beginning to, and one never does.
  // Dots stand for the padding.
  constexpr size_t kPieceBytes = 8;
  return {{"STOP\n\nPIN 482\7.......\0011 ST...\4OP now.\6",
           "aaab--aaaaaaa\7-aa....\3aa-....\2aa.....\2", "水!é曜日.\6😀...\4é.....\2text...\4"},
          [](SecretView input) {
            StopFilter filter({Output(input.first(4)), Output(input.subspan(4, 2))});
            SecretText output;
            for (SecretView rest = input.subspan(6); !rest.empty();
                 rest = rest.subspan(kPieceBytes)) {
              PaddedText piece{Output(rest.first(kPieceBytes - 1)),
                               Secret<uint32_t>(rest[kPieceBytes - 1])};
              for (SecretByte& byte : piece.bytes) byte &= ~ct::Equal(byte, '.').Bits<uint8_t>();
              const StopFilter::Passed passed = filter.Push(piece, rest.size() == kPieceBytes);
              Append(output, passed.text.bytes, passed.text.length, passed.stopped);
            }
            return output;
          }};
}

Stage StreamFrames(const Detokenizer& detokenizer) {
  return {Ids(3 * kStepTokens, IdLimit(detokenizer)),
          [&detokenizer, replies = Replies(detokenizer, true)](SecretView input) {
            SecretText output;
            for (const auto& reply : replies) {
              ReplyText text(detokenizer, reply->options);
              ReplyWriter writer = reply->writer;
              const auto tokens = ViewAs<uint32_t>(input);
              for (size_t i = 0; i < tokens.size(); i += kStepTokens) {
                Step step = StepOf(tokens.subspan(i));
                if (i + kStepTokens == tokens.size()) step.finish = Finish::kLength;
                Append(output, writer.Frame(step, text.Add(step)));
              }
            }
            return output;
          }};
}

Stage JsonOut(const Detokenizer& detokenizer) {
  // A whole body shows the length of its text, so that comes from prose and not from the tokens.
  constexpr size_t kSteps = 2;
  constexpr uint32_t kStepBytes = kProseBytes / kSteps;
  Inputs inputs = Prose();
  const Inputs ids = Ids(kSteps * kStepTokens, IdLimit(detokenizer));
  for (size_t i = 0; i < inputs.size(); ++i) inputs[i] += ids[i];
  return {inputs, [replies = Replies(detokenizer, false)](SecretView input) {
            SecretText output;
            for (const auto& reply : replies) {
              ReplyWriter writer = reply->writer;
              ct::Utf8Repairer repairer;
              const auto tokens = ViewAs<uint32_t>(input.subspan(kProseBytes));
              for (size_t i = 0; i < kSteps; ++i) {
                const SecretView bytes = input.subspan(i * kStepBytes, kStepBytes);
                writer.Add(StepOf(tokens.subspan(i * kStepTokens)),
                           {{repairer.Push(bytes, kStepBytes)}, tokens[i]});
              }
              Append(output, writer.Whole(FinishReason::kLength));
            }
            return output;
          }};
}

}  // namespace sordino::verify
