// The built-in rules, which are written in the language of an operator's patterns.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "detect/pattern.h"

namespace sordino::detect {

// Each is a list of `name = pattern`, where an indented line continues the pattern and "#" starts a
// line of comment. A name in lower case is a definition, for later patterns to use as (?&name). A
// name in capitals is the type that the pattern finds. Where two overlap, the earlier one counts.
extern const std::string_view kCommonDefinitions;
extern const std::string_view kCredentialRules;
extern const std::string_view kIdentifierRules;
extern const std::string_view kDateAndAmountRules;
extern const std::string_view kAddressRules;
extern const std::string_view kPeopleRules;
extern const std::string_view kCatchAllRules;
// Finds what the name model takes for a name, but names nobody.
extern const std::string_view kCommonNounRules;
// Tells nationalities, faiths and parties from the name model's other names.
extern const std::string_view kGroupNameRules;

struct TypedPattern {
  std::string type;
  Pattern pattern;
};

// In order of precedence.
std::vector<TypedPattern> BuiltinRules(PatternGraph& graph);
std::vector<TypedPattern> CommonNouns(PatternGraph& graph);
std::vector<TypedPattern> GroupNames(PatternGraph& graph);

}  // namespace sordino::detect
