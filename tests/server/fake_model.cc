#include "server/fake_model.h"

#include <array>
#include <thread>

#include "oblivious/compact.h"
#include "support/reveal.h"

namespace sordino {
namespace {

// From kBos on.
constexpr std::array<std::string_view, 7> kWords = {"<s>", "<|a|>", "<|z|>",   "go ",
                                                    "HA",  "LT",    " NOWhere"};

constexpr std::string_view kTemplate =
    "{{ bos_token }}{% for m in messages %}<|a|>{{ m.role }}"
    "{% if m.name is defined %} {{ m.name }}{% endif %}\n\n{{ m.content }}<|z|>{% endfor %}"
    "{% if add_generation_prompt %}<|a|>assistant\n{% endif %}"
    "{% if mood is defined %}{{ mood }}{% endif %}"
    "{% if messages[0].role == 'tool' %}{{ raise_exception('no call was made') }}{% endif %}";

template <typename T>
Secret<T> ClassifyOne(T value) {
  return Classify(std::vector{value}).front();
}

}  // namespace

std::vector<Token> FakeTokenizer::Encode(SecretView text, SecretView literal) const {
  return EncodeWithOffsets(text, literal).tokens;
}

Encoding FakeTokenizer::EncodeWithOffsets(SecretView text, SecretView literal) const {
  encoded_bytes += text.size();
  std::vector<Token> tokens(text.begin(), text.end());
  SecretText keep(text.size(), 1);
  for (uint32_t id = kBos; id <= kEnd; ++id) {
    const SecretView word = ct::View(kWords[id - kBos]);
    for (size_t i = 0; i + word.size() <= text.size(); ++i) {
      ct::Mask found = ct::Equal(text.subspan(i, word.size()), word);
      for (size_t k = 0; k < word.size() && !literal.empty(); ++k) {
        found &= ct::Equal(literal[i + k], 0);
      }
      tokens[i] = ct::Select(found, Token(id), tokens[i]);
      for (size_t k = 1; k < word.size(); ++k) keep[i + k] &= (~found).Bits<uint8_t>();
    }
  }
  tokens.resize(Peek(ct::Compact(tokens, keep)));
  std::vector<Secret<uint32_t>> borders;
  for (uint32_t i = 0; i <= text.size(); ++i) borders.emplace_back(i);
  keep.emplace_back(1);
  ct::Compact(borders, keep);
  borders.resize(tokens.size() + 1);
  return {tokens, {borders.begin(), borders.end() - 1}, {borders.begin() + 1, borders.end()}};
}

size_t FakeTokenizer::AddSpecialTokens(std::vector<Token>& tokens) const {
  tokens.insert(tokens.begin(), Token(kBos));
  return 1;
}

PaddedText FakeTokenizer::Decode(std::span<const Token> tokens, SpecialTokens special) const {
  SecretText bytes(tokens.size() * max_token_bytes());
  SecretText keep(bytes.size());
  for (size_t i = 0; i < tokens.size(); ++i) {
    const size_t slot = i * max_token_bytes();
    bytes[slot] = SecretByte(tokens[i]);
    keep[slot] = ct::Less(tokens[i], kBos).Bit<uint8_t>();
    for (uint32_t id = special == SpecialTokens::kKeep ? kBos : kGo; id < kVocabularySize; ++id) {
      const ct::Mask is_it = ct::Equal(tokens[i], id);
      const SecretView word = ct::View(kWords[id - kBos]);
      for (size_t k = 0; k < word.size(); ++k) {
        bytes[slot + k] = ct::Select(is_it, word[k], bytes[slot + k]);
        keep[slot + k] |= is_it.Bit<uint8_t>();
      }
    }
  }
  const Secret<uint32_t> length = ct::Compact(bytes, keep);
  return {std::move(bytes), length};
}

class FakeEngine::Scripted final : public Generation {
 public:
  Scripted(FakeEngine& engine, Request request) : engine_(engine), request_(std::move(request)) {
    sources_ = engine.state()->sources;
    sources_.resize(request_.prompt.size(), Source::kComputed);
    ++engine_.running_;
  }
  ~Scripted() override { --engine_.running_; }

  std::optional<Step> Next(std::chrono::milliseconds timeout) override {
    Step step;
    if (engine_.is_stopped_) {
      step.finish = Finish::kShutdown;
      return step;
    }
    if (steps_ >= engine_.state()->stall_after) {
      std::this_thread::sleep_for(timeout);
      return std::nullopt;
    }
    const std::vector<uint32_t> script = engine_.state()->script;
    const uint32_t id = script[steps_++ % script.size()];
    step.chosen = {ClassifyOne(id), ClassifyOne(static_cast<float>(steps_) / -4)};
    for (uint32_t i = 0; i < request_.top_logprobs.value_or(0); ++i) {
      step.top.push_back({ClassifyOne('A' + i), ClassifyOne(-1 - static_cast<float>(i))});
    }
    for (size_t i = 1; request_.scores_prompt && steps_ == 1 && i < request_.prompt.size(); ++i) {
      step.prompt.push_back({{request_.prompt[i], -static_cast<float>(i)}, step.top});
    }
    if (steps_ == request_.max_tokens) step.finish = Finish::kLength;
    if (id == kEnd && !request_.ignore_eos) step.finish = Finish::kEos;
    return step;
  }

  const std::vector<Source>& sources() const override { return sources_; }

 private:
  FakeEngine& engine_;
  Request request_;
  std::vector<Source> sources_;
  size_t steps_ = 0;
};

std::unique_ptr<Generation> FakeEngine::Submit(Request request) {
  Check(!request.prompt.empty() && request.prompt.size() + request.max_tokens <= max_context());
  state()->requests.push_back(request);
  return std::make_unique<Scripted>(*this, std::move(request));
}

Status FakeEngine::Publish(DocumentInfo info, std::vector<Token> tokens) {
  if (tokens.size() < 4) return Fail("the document is too short");
  const Locked locked = state();
  DocumentStatus& status = locked->documents[info.id];
  status = {std::move(info), tokens.size(), DocumentState::kEncoding, ""};
  locked->published = std::move(tokens);
  return {};
}

std::vector<DocumentStatus> FakeEngine::Documents() const {
  const Locked locked = state();
  std::vector<DocumentStatus> documents;
  for (const auto& [id, status] : locked->documents) documents.push_back(status);
  return documents;
}

EngineLoad FakeEngine::Load() const {
  return {.running_requests = running_, .pending_segments = state()->documents.size()};
}

FakeModel::FakeModel()
    : chat_template(*ChatTemplate::Parse(kTemplate, {{"bos_token", "<s>"}})),
      grammars(
          [] {
            tokenizer::DecoderDefinition definition;
            for (int byte = 0; byte < 256; ++byte)
              definition.entries.push_back({{static_cast<char>(byte)}});
            for (const std::string_view word : kWords)
              definition.entries.push_back({std::string(word), word[0] == '<'});
            return definition;
          },
          {kEnd}),
      served{{"tiny", "acme/tiny"}, engine, tokenizer, tokenizer, &chat_template, {}, {}, '#'} {
  served.detectors = *LoadDetectors({}, false, 1, {});
  served.grammars = &grammars;
  served.file_digests = [] { return std::map<std::string, std::string>{{"a", "01"}}; };
  served.default_sampling.temperature = 0.5;
}

std::string Spell(std::span<const Token> tokens) {
  std::string text;
  for (const uint32_t id : PeekAll(tokens)) {
    text +=
        id < kBos ? std::string(1, static_cast<char>(id)) : fmt::format("[{}]", kWords[id - kBos]);
  }
  return text;
}

}  // namespace sordino
