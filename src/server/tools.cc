#include "server/tools.h"

#include <array>
#include <nlohmann/json.hpp>

#include "json/reader.h"
#include "oblivious/mask.h"
#include "server/limits.h"

namespace sordino {
namespace {

using Schema = nlohmann::ordered_json;

constexpr std::array<std::string_view, 1> kFunction = {"function"};
constexpr std::array<std::string_view, 3> kChoices = {"auto", "none", "required"};
constexpr std::array<std::string_view, 3> kFormats = {"text", "json_object", "json_schema"};

// The `function` of a tool, a choice or a call.
ApiResult<Fields> FunctionOf(const Fields& holder) {
  SORDINO_TRY(holder.Choice("type", kFunction));
  SORDINO_ASSIGN(Fields function, holder.Object("function"));
  SORDINO_ASSIGN(const SecretText* name, function.Text("name"));
  if (!name) return function.Missing("name");
  return function;
}

json::Value Text(std::string_view text) {
  return {SecretText(ct::View(text).begin(), ct::View(text).end())};
}

// The operator has allowed grammars, which show their schemas to the host.
Schema Revealed(const json::Value& value) {
  return std::visit(
      []<typename T>(const T& data) -> Schema {
        Schema schema = std::is_same_v<T, json::Object> ? Schema::object() : Schema::array();
        if constexpr (std::is_same_v<T, SecretText>) {
          schema = Declassify(data, Reveal::kGrammar);
        } else if constexpr (std::is_same_v<T, json::Tokens>) {
          for (const Token number : data) schema.push_back(Declassify(number, Reveal::kGrammar));
        } else if constexpr (std::is_same_v<T, json::Array>) {
          for (const json::Value& element : data) schema.push_back(Revealed(element));
        } else if constexpr (std::is_same_v<T, json::Object>) {
          for (const auto& [key, member] : data) schema[key] = Revealed(member);
        } else {
          schema = data;
        }
        return schema;
      },
      value.data);
}

Schema SchemaOfCalls(const std::vector<const json::Value*>& functions) {
  Schema schema;
  for (const json::Value* function : functions) {
    const json::Value* given = function->Find("parameters");
    const Schema parameters =
        given && given->As<json::Object>() ? Revealed(*given) : Schema{{"type", "object"}};
    // Their references start from the root.
    for (const char* key : {"$defs", "definitions"}) {
      if (parameters.contains(key) && parameters[key].is_object())
        schema[key].update(parameters[key]);
    }
    const Schema properties = {{"name", {{"const", Revealed(*function->Find("name"))}}},
                               {"arguments", parameters}};
    schema["anyOf"].push_back({{"type", "object"},
                               {"properties", properties},
                               {"required", Schema::array({"name", "arguments"})}});
  }
  return schema;
}

}  // namespace

ApiResult<Tools> ReadTools(const Fields& body) {
  Tools tools;
  SORDINO_ASSIGN(const json::Array* list, body.List("tools", kMaxTools));
  std::vector<const json::Value*> functions;
  for (size_t i = 0; i < list->size(); ++i) {
    SORDINO_ASSIGN(const Fields tool, body.Element("tools", *list, i));
    SORDINO_TRY(FunctionOf(tool));
    functions.push_back(tool.Find("function"));
  }
  SORDINO_ASSIGN(const bool is_parallel, body.Bool("parallel_tool_calls", true));
  tools.is_one_call = !is_parallel;

  const json::Value* choice = body.Find("tool_choice");
  if (choice && choice->As<json::Object>()) {
    SORDINO_ASSIGN(const Fields chosen, FunctionOf(*body.Object("tool_choice")));
    std::erase_if(functions, [&](const json::Value* function) {
      // An option, though one with a name of the client's own.
      return !Declassify(
          ct::Equal(*function->Find("name")->As<SecretText>(), **chosen.Text("name")),
          Reveal::kParameter);
    });
  } else {
    SORDINO_ASSIGN(const std::optional<size_t> word, body.Choice("tool_choice", kChoices));
    if (kChoices[word.value_or(0)] != "required") {
      if (kChoices[word.value_or(0)] == "auto" && !list->empty()) tools.offered = list;
      return tools;
    }
  }
  if (functions.empty()) return BadField("tool_choice", "asks for a tool that 'tools' lacks");
  return Tools{list, true, std::move(functions)};
}

ApiResult<json::Value> ReadToolCalls(const Fields& message, bool keeps_arguments_as_text) {
  SORDINO_ASSIGN(const json::Array* list, message.List("tool_calls", kMaxTools));
  json::Array calls;
  for (size_t i = 0; i < list->size(); ++i) {
    SORDINO_ASSIGN(const Fields call, message.Element("tool_calls", *list, i));
    SORDINO_ASSIGN(const SecretText* id, call.Text("id"));
    SORDINO_ASSIGN(const Fields function, FunctionOf(call));
    json::Value arguments = function.Find("arguments") ? *function.Find("arguments") : Text("{}");
    if (const auto* text = arguments.As<SecretText>(); text && !keeps_arguments_as_text) {
      // A model may have written what is not JSON, and its client sends that back.
      if (Result<json::Value> parsed = json::Parse(*text); parsed.ok())
        arguments = *std::move(parsed);
    }
    const json::Object details = {{"name", *function.Find("name")}, {"arguments", arguments}};
    json::Object members = {{"type", Text("function")}, {"function", {details}}};
    if (id) members.push_back({"id", {*id}});
    calls.push_back({std::move(members)});
  }
  return json::Value{std::move(calls)};
}

ApiResult<std::optional<std::string>> ReadSchema(const Fields& body, const Tools& tools,
                                                 bool may_use_grammars) {
  SORDINO_ASSIGN(const Fields format, body.Object("response_format"));
  SORDINO_ASSIGN(const std::optional<size_t> type, format.Choice("type", kFormats));
  const bool is_call = !tools.required.empty();
  if (!is_call && kFormats[type.value_or(0)] == "text") return std::nullopt;
  const char* param = is_call ? "tool_choice" : "response_format";
  if (!may_use_grammars) {
    return Unsupported(
        param,
        "needs a grammar, which shows the reply to the host; the operator can set allow_grammars");
  }
  Schema schema = {{"type", "object"}, {"additionalProperties", true}};
  if (is_call) {
    schema = SchemaOfCalls(tools.required);
  } else if (tools.offered) {
    return Unsupported(param, R"(is not supported beside tools, unless 'tool_choice' is "none")");
  } else {
    // llama-server has the schema beside the type.
    const bool is_nested = kFormats[type.value_or(0)] == "json_schema";
    SORDINO_ASSIGN(const Fields holder, is_nested ? format.Object("json_schema") : format);
    SORDINO_TRY(holder.Object("schema"));
    if (holder.Find("schema")) {
      schema = Revealed(*holder.Find("schema"));
    } else if (is_nested) {
      return holder.Missing("schema");
    }
  }
  std::string text = schema.dump();
  if (text.size() <= kMaxSchemaBytes) return text;
  return BadField(param, fmt::format("has a schema of over {} bytes", kMaxSchemaBytes));
}

}  // namespace sordino
