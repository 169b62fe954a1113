#include "verify/sharing_stages.h"

#include <memory>

#include "cache/annotation.h"
#include "cache/redact.h"
#include "detect/load.h"
#include "detect/name_model.h"
#include "engine/repair.h"
#include "oblivious/highest.h"
#include "oblivious/mask.h"
#include "verify/inputs.h"
#include "verify/tiny_model.h"

namespace sordino::verify {

Result<Stage> RuleDetectors() {
  DetectOptions options;
  options.patterns = {{"badge", R"(E-\d{6})"}};
  options.words = {"Project Heron"};
  SORDINO_ASSIGN(const Detectors detectors, LoadDetectors(options, false, 1, {}));
  return Stage{
      Padded({"Pay 4111 1111 1111 1111, PIN 4821. Again: 4821", "Nothing to see here",
              "E-123456 écrit à box7@example.org: Project Heron 水"},
             kProseBytes),
      [rules = detectors.rules](SecretView input) { return Output(*rules->Label(input)); }};
}

Stage NameModel() {
  std::string vocabulary = "[UNK]\n[CLS]\n[SEP]\nAda\nLove\n##lace\n,\n水\n";
  for (char letter = 'a'; letter <= 'z'; ++letter)
    vocabulary += fmt::format("{0}\n##{0}\n", letter);
  const std::shared_ptr model = NewNameModel(NewTinyNameModel(vocabulary));
  // Each has windows of three pieces and of five.
  Inputs texts = {"Ada Lovelace\n\nwrote", "a b c\n\n水水 QQQQQQ, Ada", ",,,\n\nLovelace 水 é x"};
  for (std::string& text : texts) text.resize(40, ' ');
  return {texts, [model](SecretView input) { return Output(*model->Label(input)); }};
}

Stage MasksAndUnits() {
  // A token for each byte, and digits are masked. The texts have masks and borders at the same
  // places, since those are revealed.
  const auto run = [](SecretView text) {
    Encoding encoding;
    SecretText labels;
    for (uint32_t i = 0; i < text.size(); ++i) {
      encoding.tokens.emplace_back(text[i]);
      encoding.begins.emplace_back(i);
      labels.push_back(ct::InRange(text[i], '0', '9').Bit<uint8_t>());
    }
    const OfferedRange all{0, text.size(), Audience::kDetected};
    return Output(Redact(text, encoding, {&all, 1}, labels, '#').at(0).tokens);
  };
  return {
      {"the pin 4821 came in a letter today, at last. Please do keep it safe from all others. Bye",
       "Go! Now x9y; a. b. c. d e f g kkkkkkkkkkkkkk? zzzzzzzzzzzzzzzzzzzzzzzzzzzzzz\nzzzzzzzz Bye",
       "水 水 (7-7 水水水水水水水水水水w. 水水水水水水水水水水水水vvv end"},
      run};
}

Stage Annotating(std::string_view model) {
  constexpr size_t kTokens = 40;
  const std::shared_ptr decoder = NewTinyDecoder({model}, 3);
  return {Ids(kTokens, kTinyTokens), [decoder](SecretView input) {
            const auto tokens = ViewAs<uint32_t>(input);
            const std::array pages = {PageId{2}, PageId{0}, PageId{1}};
            Batch batch{{{pages, kTokens}}, {tokens.begin(), tokens.end()}, {}, {}};
            for (uint32_t i = 0; i < kTokens; ++i) batch.positions.push_back(i);
            AttentionMap map = CleanRoom{{0, 0, 0}, tokens[9]}.NewMap(kTokens, tokens);
            decoder->Encode(batch, map);
            Annotation annotation;
            for (size_t row = 0; row < kTokens; ++row) annotation.Append(map.Row(row));
            const UnitLeans unit = annotation.UnitsOf(20, kTokens).at(0);
            std::vector<Secret<uint32_t>> ranks;
            for (const Lean& lean : unit.tokens) ranks.emplace_back(lean.inter);
            return Output(ct::FlagHighest(ranks, 5));
          }};
}

Stage HiddenRepair(std::string_view model) {
  constexpr size_t kTokens = 48;
  const std::shared_ptr decoder = NewTinyDecoder({model}, kTokens / kPageTokens);
  return {Ids(kTokens, kTinyTokens), [decoder](SecretView input) {
            const auto tokens = ViewAs<uint32_t>(input);
            const std::array pages = {PageId{2}, PageId{0}, PageId{1}};
            std::vector sources(kTokens, Source::kComputed);
            std::fill(&sources[4], &sources[40], Source::kShared);
            Repair repair(sources, kTokens, 9);
            std::deque<uint32_t> pending;
            for (uint32_t position = 0; position < kTokens; ++position) pending.push_back(position);
            do {
              Batch batch;
              repair.Append(tokens, pending, {pages, pending.size()}, batch);
              decoder->Forward(batch);
            } while (repair.NextRound(tokens, pending));
            decoder->Forward({{{pages, 1}}, {tokens.back()}, {kTokens - 1}, {0}});
            return Output(decoder->ReadLogits(1));
          }};
}

}  // namespace sordino::verify
