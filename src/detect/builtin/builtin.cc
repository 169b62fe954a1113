#include "detect/builtin/builtin.h"

#include <initializer_list>
#include <ranges>
#include <utility>

#include "base/result.h"
#include "detect/pattern_parser.h"

namespace sordino::detect {

const std::string_view kCommonDefinitions = R"rules(
space = [ \xA0\u202F]
apostrophe = ['’]
# What lies between a cue, such as "passport", and its value.
is = (?i)(?:(?&space)(?:number|no\.?|num|nr\.?|id|code))?["']?(?:(?&space)(?:is|was))?
  [\s:=#"']{1,6}
# The ends of a number that is no part of a longer one.
opens = (?<!\w|\d[.,/-])
closes = (?!\w|[.,/-]\d)
month_name = (?:January|February|March|April|May|June|July|August|September|October|November
  |December)
capitalized = \p{Lu}(?:[\p{L}\p{M}]|[-'’](?=\p{L}))*(?!\w)
word = \p{L}(?:[\p{L}\p{M}]|[-'’](?=\p{L}))*(?!\w)
particle = (?:de|del|della|di|da|das|do|dos|du|des|la|le|van|von|der|den|ten|ter|bin|ibn|al|el)
particles = (?:(?&particle) ){0,2}
# Words that end a name in text without capitals.
function_word = (?i)(?:a|an|the|and|or|but|so|if|as|at|by|for|from|in|of|on|to|with|is|was|are
  |be|has|had|have|will|not|no|i|you|he|she|it|we|they|my|your|his|her|our|their|this|that|who
  |what|which|when|please|here|there|me|him|them|us)(?![\w-])
content_word = (?!(?&function_word))(?&word)
)rules";

namespace {

std::vector<TypedPattern> Compile(std::initializer_list<std::string_view> sources,
                                  PatternGraph& graph) {
  std::vector<std::pair<std::string, std::string>> entries;
  for (const std::string_view source : sources) {
    for (const auto piece : std::views::split(source, '\n')) {
      const std::string_view line(piece.begin(), piece.end());
      if (line.starts_with(' ')) {
        entries.back().second += line.substr(line.find_first_not_of(' '));
      } else if (!line.empty() && !line.starts_with('#')) {
        const size_t equals = line.find(" = ");
        entries.emplace_back(line.substr(0, equals), line.substr(equals + 3));
      }
    }
  }

  Definitions definitions;
  std::vector<TypedPattern> rules;
  for (const auto& [name, text] : entries) {
    const Result<Pattern> pattern = ParsePattern(text, graph, definitions, SIZE_MAX);
    if (!pattern.ok()) fmt::println(stderr, "built-in rule {}: {}", name, pattern.error().message);
    Check(pattern.ok());
    if (name[0] >= 'a') {
      definitions[name] = *pattern;
    } else {
      rules.push_back({name, *pattern});
    }
  }
  return rules;
}

}  // namespace

std::vector<TypedPattern> BuiltinRules(PatternGraph& graph) {
  return Compile({kCommonDefinitions, kCredentialRules, kIdentifierRules, kDateAndAmountRules,
                  kAddressRules, kPeopleRules, kCatchAllRules},
                 graph);
}

std::vector<TypedPattern> CommonNouns(PatternGraph& graph) {
  return Compile({kCommonDefinitions, kCommonNounRules}, graph);
}

std::vector<TypedPattern> GroupNames(PatternGraph& graph) {
  return Compile({kGroupNameRules}, graph);
}

}  // namespace sordino::detect
