#include "server/logprobs.h"

#include <utility>
#include <vector>

#include "server/padded_json.h"

namespace sordino {

void LogprobsWriter::Add(const Step& step, Secret<uint32_t> offset) {
  if (api_ == Api::kChat) {
    AddToChat(step);
  } else {
    AddToText(step, offset);
  }
}

SecretText LogprobsWriter::Take() {
  SecretText json;
  if (api_ == Api::kChat) {
    json << R"({"content":[)" << std::exchange(tokens_, {}) << R"(],"refusal":null})";
  } else {
    json << R"({"tokens":[)" << std::exchange(tokens_, {});
    json << R"(],"token_logprobs":[)" << std::exchange(logprobs_, {});
    json << R"(],"top_logprobs":[)" << std::exchange(tops_, {});
    json << R"(],"text_offset":[)" << std::exchange(offsets_, {}) << "]}";
  }
  return json;
}

PaddedText LogprobsWriter::Decode(Token token) const {
  return detokenizer_.Decode({&token, 1}, SpecialTokens::kKeep);
}

SecretText LogprobsWriter::Name(Token token, const PaddedText& bytes) const {
  if (names_by_id_)
    return json::Writer().Raw("\"token_id:").Integer(token).Raw("\"").FinishPadded();
  return PaddedString(ct::Utf8Repairer().Push(bytes.bytes, bytes.length, ct::Mask(true)));
}

SecretText LogprobsWriter::ChatMembers(const ScoredToken& scored) const {
  const PaddedText bytes = Decode(scored.token);
  SecretText json;
  json << R"("token":)" << Name(scored.token, bytes);
  json << R"(,"logprob":)" << json::Writer().Float(scored.logprob);
  json << R"(,"bytes":)" << json::Writer().Bytes(bytes.bytes, bytes.length);
  return json;
}

void LogprobsWriter::AddToChat(const Step& step) {
  SecretText top;
  for (const ScoredToken& scored : step.top) NextElement(top) << "{" << ChatMembers(scored) << "}";
  NextElement(tokens_) << "{" << ChatMembers(step.chosen) << R"(,"top_logprobs":[)" << top << "]}";
}

void LogprobsWriter::AddToText(const Step& step, Secret<uint32_t> offset) {
  NextElement(offsets_) << json::Writer().Integer(offset);
  if (std::exchange(lacks_logprob_, false)) {
    tokens_ << Name(step.chosen.token, Decode(step.chosen.token));
    logprobs_ << "null";
    tops_ << "null";
    return;
  }
  // The chosen token is always among the keys. An entry whose key an earlier one has is blanked.
  std::vector<ScoredToken> entries = step.top;
  entries.push_back(step.chosen);
  std::vector<SecretText> names;
  NextElement(tops_) << "{";
  for (const ScoredToken& scored : entries) {
    SecretText name = Name(scored.token, Decode(scored.token));
    ct::Mask is_repeat;
    for (const SecretText& earlier : names) is_repeat |= ct::Equal(earlier, name);
    SecretText entry;
    entry << (names.empty() ? "" : ",") << name << ":" << json::Writer().Float(scored.logprob);
    for (const SecretByte byte : entry) tops_.push_back(ct::Select<uint8_t>(is_repeat, ' ', byte));
    names.push_back(std::move(name));
  }
  tops_ << "}";
  NextElement(tokens_) << names.back();
  NextElement(logprobs_) << json::Writer().Float(step.chosen.logprob);
}

}  // namespace sordino
