#include "detect/load.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <set>
#include <string_view>
#include <utility>

#include "detect/builtin/builtin.h"
#include "detect/combined.h"
#include "detect/name_model.h"
#include "detect/pattern_parser.h"
#include "detect/presidio.h"
#include "model/cpu/cpu_device.h"

namespace sordino {
namespace {

using detect::CombinedDetector;
using detect::Pattern;
using detect::Rules;
using detect::TypedPattern;

// With the built-in types, their labels fit in a byte.
constexpr size_t kMaxPatterns = 128;
constexpr size_t kMaxWords = 10000;
constexpr std::string_view kWordType = "WORD";
constexpr std::array<std::string_view, 5> kModelTypes = {"PERSON", "LOCATION", "ORGANIZATION",
                                                         "NRP", "OTHER_NAME"};

class StrictDetector final : public Detector {
 public:
  const std::vector<std::string>& types() const override { return types_; }
  Result<SecretText> Label(SecretView text) const override { return SecretText(text.size(), 1); }

 private:
  std::vector<std::string> types_ = {"USER_INPUT"};
};

// Zero if `types` lacks it.
uint8_t LabelOf(std::string_view type, const std::vector<std::string>& types) {
  const auto found = std::ranges::find(types, type);
  return found == types.end() ? 0 : found - types.begin() + 1;
}

Result<std::vector<TypedPattern>> OperatorsRules(const DetectOptions& options,
                                                 detect::PatternGraph& graph) {
  if (options.patterns.size() > kMaxPatterns) return Fail("over {} patterns", kMaxPatterns);
  if (options.words.size() > kMaxWords) return Fail("over {} words", kMaxWords);
  std::vector<TypedPattern> rules;
  for (const auto& [name, text] : options.patterns) {
    if (name.empty()) return Fail("a pattern has no name");
    const Result<Pattern> pattern = detect::ParsePattern(text, graph);
    if (!pattern.ok()) return Fail("pattern {:?}, {}", name, pattern.error().message);
    if (graph[*pattern].length == 0) return Fail("pattern {:?} matches no characters", name);
    rules.push_back({name, *pattern});
  }
  std::vector<Pattern> phrases;
  for (const std::string& word : options.words) {
    const Result<Pattern> phrase = detect::ParsePhrase(word, graph);
    if (!phrase.ok()) return Fail("word {}: {}", phrases.size() + 1, phrase.error().message);
    phrases.push_back(*phrase);
  }
  if (!phrases.empty()) rules.push_back({std::string(kWordType), graph.Choice(phrases)});
  return rules;
}

std::set<std::string> BuiltinTypes(const std::vector<TypedPattern>& rules) {
  std::set<std::string> types(kModelTypes.begin(), kModelTypes.end());
  types.emplace(detect::kOtherType);
  for (const TypedPattern& rule : rules) types.insert(rule.type);
  return types;
}

Result<std::vector<std::string>> ChooseTypes(const std::vector<std::string>& wanted,
                                             const std::set<std::string>& builtin,
                                             const std::vector<TypedPattern>& operators) {
  std::set<std::string> types = wanted.empty() ? builtin : std::set<std::string>();
  for (const TypedPattern& rule : operators) types.insert(rule.type);
  for (const std::string& type : wanted) {
    if (builtin.contains(type)) types.insert(type);
    if (!types.contains(type)) {
      return Fail("unknown type {:?}; the types are {}", type, fmt::join(builtin, ", "));
    }
  }
  return std::vector(types.begin(), types.end());
}

CombinedDetector::Member AsMember(std::unique_ptr<Detector> detector,
                                  const std::vector<std::string>& types) {
  std::vector<uint8_t> labels;
  for (const std::string& type : detector->types()) labels.push_back(LabelOf(type, types));
  return {std::move(detector), std::move(labels)};
}

Result<CombinedDetector::Member> LoadModel(const std::string& name, size_t threads,
                                           const HubOptions& hub,
                                           const std::vector<std::string>& types) {
  SORDINO_ASSIGN(const ModelSource source, ModelSource::Open(name, hub));
  SORDINO_ASSIGN(auto model, LoadNameModel(source, NewCpuDevice(threads)));
  CombinedDetector::Member member = AsMember(std::move(model), types);
  for (const TypedPattern& rule : detect::CommonNouns(member.exceptions.graph)) {
    member.exceptions.list.push_back({rule.pattern, 1});
  }
  member.certain = LabelOf("PERSON", types);
  member.broad = LabelOf("OTHER_NAME", member.detector->types());
  for (const auto& [type, pattern] : detect::GroupNames(member.refinements.graph)) {
    const uint8_t label = LabelOf(type, types);
    if (label != 0 && member.broad != 0) member.refinements.list.push_back({pattern, label});
  }
  return member;
}

}  // namespace

Result<Detectors> LoadDetectors(const DetectOptions& options, bool with_model, size_t threads,
                                const HubOptions& hub) {
  Rules rules;
  SORDINO_ASSIGN(const auto operators, OperatorsRules(options, rules.graph));
  const std::vector<TypedPattern> builtin = detect::BuiltinRules(rules.graph);
  const std::set<std::string> known = BuiltinTypes(builtin);
  SORDINO_ASSIGN(const auto types, ChooseTypes(options.types, known, operators));
  for (const auto* list : {&operators, &builtin}) {
    for (const auto& [type, pattern] : *list) {
      if (const uint8_t label = LabelOf(type, types)) rules.list.push_back({pattern, label});
    }
  }
  const auto combine = [&](std::vector<CombinedDetector::Member> members) {
    return std::make_shared<CombinedDetector>(types, rules, std::move(members));
  };
  if (options.strict) return Detectors{combine({}), std::make_shared<StrictDetector>()};

  std::vector<CombinedDetector::Member> members;
  if (!options.presidio_url.empty()) {
    SORDINO_ASSIGN(auto presidio,
                   detect::NewPresidio(options.presidio_url, options.presidio_timeout,
                                       {known.begin(), known.end()}));
    members.push_back(AsMember(std::move(presidio), types));
  }
  const auto is_wanted = [&](std::string_view type) { return LabelOf(type, types) != 0; };
  if (with_model && !options.model.empty() && std::ranges::any_of(kModelTypes, is_wanted)) {
    SORDINO_ASSIGN(auto model, LoadModel(options.model, threads, hub, types));
    members.push_back(std::move(model));
  }
  return Detectors{combine({}), combine(std::move(members))};
}

}  // namespace sordino
