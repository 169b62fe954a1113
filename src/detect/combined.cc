#include "detect/combined.h"

#include <utility>

#include "detect/characters.h"
#include "detect/repeats.h"
#include "oblivious/mask.h"

namespace sordino::detect {
namespace {

SecretText Translate(SecretView theirs, const CombinedDetector::Member& member,
                     std::span<const Character> text) {
  const SecretText excepted = member.exceptions.Label(text);
  const SecretText refined = member.refinements.Label(text);
  SecretText ours(theirs.size());
  for (size_t i = 0; i < ours.size(); ++i) {
    uint8_t their_label = 0;
    for (const uint8_t label : member.labels) {
      ours[i] |= ct::Equal(theirs[i], ++their_label).Bits<uint8_t>() & label;
    }
    ours[i] = ct::Select(ct::Equal(theirs[i], member.broad) & ~ct::Equal(refined[i], 0), refined[i],
                         ours[i]);
    ours[i] &= (ct::Equal(excepted[i], 0) | ct::Equal(ours[i], member.certain)).Bits<uint8_t>();
  }
  return ours;
}

}  // namespace

CombinedDetector::CombinedDetector(std::vector<std::string> types, Rules rules,
                                   std::vector<Member> members)
    : types_(std::move(types)), rules_(std::move(rules)), members_(std::move(members)) {
  Characters::Prepare();
}

Result<SecretText> CombinedDetector::Label(SecretView text) const {
  if (text.empty()) return SecretText();
  const Characters characters(text);
  std::vector<SecretText> findings = {rules_.Label(characters.all())};
  for (const Member& member : members_) {
    SORDINO_ASSIGN(SecretText labels, member.detector->Label(text));
    findings.push_back(
        Translate(characters.FromBytes(std::move(labels)), member, characters.all()));
  }
  return characters.ToBytes(LabelRepeats(characters.all(), std::move(findings)));
}

}  // namespace sordino::detect
