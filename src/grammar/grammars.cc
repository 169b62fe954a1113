#include "grammar/grammars.h"

#include <xgrammar/xgrammar.h>

#include <algorithm>
#include <mutex>
#include <stdexcept>

// Its messages quote schemas and tokens, and so are dropped.
namespace xgrammar {
[[noreturn]] void LogFatalImpl(const std::string&, int, const std::string&) {
  throw std::runtime_error("xgrammar");
}
void LogMessageImpl(const std::string&, int, int, const std::string&) {}
}  // namespace xgrammar

namespace sordino {
namespace {

class Matcher final : public Constraint {
 public:
  Matcher(const xgrammar::CompiledGrammar& grammar, std::optional<Thinking> thinking)
      : matcher_(grammar),
        thinking_(thinking),
        words_(xgrammar::GetBitmaskSize(grammar.GetTokenizerInfo().GetVocabSize())) {}

  void Forbid(std::span<Secret<float>> offsets) override {
    const bool thinks = thinking_ && thinking_->has_begun;
    std::ranges::fill(words_, thinks ? UINT32_MAX : 0);
    if (!thinks) FillWords();
    if (thinking_) Allow(thinking_->open, true);
    // A reply may not end while it thinks, and must once it cannot go on.
    if (thinks || std::ranges::max(words_) == 0) {
      for (const int id : matcher_.GetStopTokenIds()) Allow(id, !thinks);
    }
    for (size_t id = 0; id < offsets.size(); ++id) {
      if ((words_[id / 32] >> id % 32 & 1) == 0) offsets[id] = kForbidden;
    }
  }

  void Accept(Token token) override {
    // The operator has allowed grammars, which show the reply to the host.
    const uint32_t id = Declassify(token, Reveal::kGrammar);
    if (thinking_ && (thinking_->has_begun || id == thinking_->open)) {
      thinking_->has_begun = true;
      if (id == thinking_->close) thinking_.reset();
      return;
    }
    thinking_.reset();
    Guarded([&] { is_stuck_ = !matcher_.AcceptToken(static_cast<int32_t>(id)); });
  }

 private:
  void Allow(size_t id, bool is_allowed) {
    words_[id / 32] = (words_[id / 32] & ~(1U << id % 32)) | uint32_t{is_allowed} << id % 32;
  }

  void FillWords() {
    auto size = static_cast<int64_t>(words_.size());
    DLTensor mask{words_.data(), {kDLCPU, 0}, 1, xgrammar::GetBitmaskDLType(), &size, nullptr, 0};
    Guarded([&] { matcher_.FillNextTokenBitmask(&mask); });
    if (is_stuck_) std::ranges::fill(words_, 0);
  }

  // It runs on the engine's thread, which every tenant shares.
  void Guarded(const std::function<void()>& step) {
    try {
      if (!is_stuck_ && !matcher_.IsTerminated()) step();
    } catch (const std::exception&) {
      is_stuck_ = true;
    }
  }

  xgrammar::GrammarMatcher matcher_;
  std::optional<Thinking> thinking_;  // Empty once that is over.
  std::vector<uint32_t> words_;       // A bit for each token that may come next.
  bool is_stuck_ = false;
};

}  // namespace

struct Grammars::Vocabulary {
  Result<xgrammar::TokenizerInfo> Get() {
    const std::lock_guard lock(mutex);
    if (info) return *info;
    SORDINO_ASSIGN(const tokenizer::DecoderDefinition definition, read());
    std::vector<std::string> tokens;
    for (const auto& [bytes, special] : definition.entries) tokens.push_back(special ? "" : bytes);
    std::erase_if(eos_tokens, [&](uint32_t id) { return id >= tokens.size(); });
    if (eos_tokens.empty()) return Fail("the model has no end-of-sequence token");
    return info.emplace(tokens, xgrammar::VocabType::RAW, std::nullopt,
                        std::vector<int32_t>(eos_tokens.begin(), eos_tokens.end()));
  }

  std::function<Result<tokenizer::DecoderDefinition>()> read;
  std::vector<uint32_t> eos_tokens;
  std::mutex mutex = {};
  std::optional<xgrammar::TokenizerInfo> info = {};
};

Grammars::Grammars(std::function<Result<tokenizer::DecoderDefinition>()> read_vocabulary,
                   std::vector<uint32_t> eos_tokens)
    : vocabulary_(new Vocabulary{std::move(read_vocabulary), std::move(eos_tokens)}) {}
Grammars::~Grammars() = default;

Result<Grammars::MakeConstraint> Grammars::Compile(const std::string& schema,
                                                   std::optional<Thinking> thinking) const {
  SORDINO_ASSIGN(const xgrammar::TokenizerInfo info, vocabulary_->Get());
  try {
    // With one way to space it, a model cannot lose itself in white space.
    const xgrammar::CompiledGrammar grammar =
        xgrammar::GrammarCompiler(info, /*max_threads=*/1, /*cache_enabled=*/false)
            .CompileJSONSchema(schema, /*any_whitespace=*/false);
    return [=] { return std::make_shared<Matcher>(grammar, thinking); };
  } catch (const std::exception&) {
    return Fail(
        "it is not a valid schema, nothing can fit it, or a $ref or pattern is unsupported");
  }
}

}  // namespace sordino
