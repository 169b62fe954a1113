#include "support/taint.h"

#include <map>

#include "detect/builtin/builtin.h"
#include "detect/combined.h"
#include "marking.h"

namespace sordino::detect {
namespace {

constexpr std::string_view kText =
    "Dr. Çelik (E-123456, Project Heron) paid the Court with 4111 1111 1111 1111 on 3 May 2021 "
    "from GB82WEST12345698765432. 水𓆏 PIN 4821, again 4821, 12 Elm Rd, box7@example.org";

// Stands in for the name model: finds the bytes whose lowest bit is set.
class OddBytes final : public Detector {
 public:
  const std::vector<std::string>& types() const override { return types_; }
  Result<SecretText> Label(SecretView text) const override {
    SecretText labels;
    for (const SecretByte byte : text) labels.push_back(byte & 1);
    return labels;
  }

 private:
  std::vector<std::string> types_ = {"ODD"};
};

void ExpectNoLeak(const Detector& detector) {
  const SecretText text = Classify(kText);
  SecretText labels;
  EXPECT_EQ(CountLeaks([&] { labels = *detector.Label(text); }), 0);
  EXPECT_TRUE(IsTainted(labels));
}

TEST(DetectTaint, RulesPatternsAndWordsHideTheText) {
  ExpectNoLeak(*RulesOf({.patterns = {{"employee", R"(E-\d{6})"}}, .words = {"Project Heron"}}));

  // Control: an automaton's table is read at the text's bytes.
  static volatile uint8_t transitions[256];
  EXPECT_GT(CountLeaks([] {
              uint8_t state = 0;
              for (const SecretByte byte : Classify(kText)) state = transitions[byte.raw() ^ state];
              transitions[0] = state;
            }),
            0);
}

TEST(DetectTaint, CombiningAndRepeatsHideTheFindings) {
  std::vector<CombinedDetector::Member> members;
  members.push_back({std::make_unique<OddBytes>(), {1}});
  Rules& exceptions = members[0].exceptions;
  for (const TypedPattern& rule : CommonNouns(exceptions.graph)) {
    exceptions.list.push_back({rule.pattern, 1});
  }
  ExpectNoLeak(CombinedDetector({"ODD"}, {}, std::move(members)));

  // Control: an ordinary map finds repeats by comparing them.
  std::map<uint8_t, int> seen;
  EXPECT_GT(CountLeaks([&] {
              for (const SecretByte byte : Classify(kText.substr(0, 3))) ++seen[byte.raw()];
            }),
            0);
}

}  // namespace
}  // namespace sordino::detect
