#include "chat/calls.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "chat/compare.h"

namespace sordino::jinja {
namespace {

const Builtin& Supported(Builtins builtins, std::string_view kind, std::string_view name) {
  const Builtin* builtin = FindBuiltin(builtins, name);
  if (builtin == nullptr) Refuse("the {} {:?} is not supported", kind, name);
  return *builtin;
}

// Replaces the keyword arguments by one mapping.
void GatherKeywords(Arena& arena, Arguments& arguments) {
  if (!arguments.empty() && arguments.back().keyword == "**") return;
  Node keywords = {Op::kDict};
  for (Argument& argument : arguments) {
    if (argument.keyword.empty()) continue;
    keywords.Adopt(Constant({PublicText(arena, argument.keyword)}));
    keywords.Adopt(std::move(argument.value));
  }
  std::erase_if(arguments, [](const Argument& argument) { return !argument.keyword.empty(); });
  arguments.push_back({"**", std::move(keywords)});
}

Node Bind(Arena& arena, const Builtin& builtin, std::optional<Node> subject, Arguments arguments) {
  const auto& parameters = builtin.parameters;
  const auto place_of = [&](std::string_view name) -> size_t {
    return std::ranges::find(parameters, name) - parameters.begin();
  };
  if (place_of("**") < parameters.size()) GatherKeywords(arena, arguments);

  std::vector<Node> values(place_of(""), Constant());
  for (size_t i = 0; i < arguments.size(); ++i) {
    const std::string_view keyword = arguments[i].keyword;
    const size_t place = keyword.empty() ? i : place_of(keyword);
    if (place >= values.size()) {
      if (keyword.empty())
        Refuse("\"{}\" supports at most {} arguments", builtin.name, values.size());
      Refuse("the argument {:?} of {:?} is not supported", keyword, builtin.name);
    }
    values[place] = std::move(arguments[i].value);
  }

  Node call = {.op = Op::kBuiltin, .builtin = &builtin};
  if (subject) call.Adopt(*std::move(subject));
  for (Node& value : values) call.Adopt(std::move(value));
  return call;
}

Node TakeFirst(std::string_view filter, Arguments& arguments) {
  if (arguments.empty() || !arguments[0].keyword.empty()) Refuse("{:?} lacks an argument", filter);
  Node first = std::move(arguments[0].value);
  arguments.erase(arguments.begin());
  return first;
}

// Of the filter or test that `filter` applies.
std::string TakeName(std::string_view filter, Arguments& arguments) {
  const Node name = TakeFirst(filter, arguments);
  if (!name.constant.Is<Text>()) Refuse("{:?} supports only a literal name", filter);
  return Spelling(TextOf(name.constant));
}

// Jinja's filters of this kind take any false value for an empty sequence.
Node OverElements(Op op, Node sequence, Node each) {
  Node elements = MakeNode(Op::kOr, std::move(sequence), Constant());
  return Named({Symbols::kElement}, MakeNode(op, std::move(elements), std::move(each)));
}

Node Map(Arena& arena, Node sequence, Arguments arguments) {
  Node each = Variable(Symbols::kElement);
  if (!arguments.empty() && !arguments[0].keyword.empty()) {
    each = Bind(arena, *FindBuiltin(Accessors(), "map"), std::move(each), std::move(arguments));
  } else {
    const Arena::Level level(arena, Arena::kSyntaxLevels);
    const std::string filter = TakeName("map", arguments);
    each = CallFilter(arena, filter, std::move(each), std::move(arguments));
  }
  return OverElements(Op::kMap, std::move(sequence), std::move(each));
}

Node Select(Arena& arena, std::string_view name, Node sequence, Arguments arguments) {
  Node each = Variable(Symbols::kElement);
  if (name.ends_with("attr")) {
    each = Apply(Accessors(), "map", std::move(each), TakeFirst(name, arguments));
  }
  if (!arguments.empty()) {
    const std::string test = TakeName(name, arguments);
    each = CallTest(arena, test, std::move(each), std::move(arguments));
  }
  if (name.starts_with("reject")) each = Not(std::move(each));
  return OverElements(Op::kSelect, std::move(sequence), std::move(each));
}

}  // namespace

Node CallFilter(Arena& arena, std::string_view name, Node subject, Arguments arguments) {
  if (name == "map") return Map(arena, std::move(subject), std::move(arguments));
  if (name == "select" || name == "reject" || name == "selectattr" || name == "rejectattr") {
    return Select(arena, name, std::move(subject), std::move(arguments));
  }
  Node call =
      Bind(arena, Supported(Filters(), "filter", name), std::move(subject), std::move(arguments));
  if (name == "tojson" &&
      (call.children[1].op != Op::kConstant || IsTrue(call.children[1].constant))) {
    Refuse("the argument \"ensure_ascii\" of \"tojson\" is supported only as false");
  }
  return call;
}

Node CallTest(Arena& arena, std::string_view name, Node subject, Arguments arguments) {
  return Bind(arena, Supported(Tests(), "test", name), std::move(subject), std::move(arguments));
}

Node CallMethod(Arena& arena, std::string_view name, Node subject, Arguments arguments) {
  return Bind(arena, Supported(Methods(), "method", name), std::move(subject),
              std::move(arguments));
}

Node CallFunction(Arena& arena, std::string_view name, Arguments arguments) {
  return Bind(arena, Supported(Functions(), "function", name), std::nullopt, std::move(arguments));
}

}  // namespace sordino::jinja
