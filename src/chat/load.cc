// Finds a model's chat template, and the tokens that it names, where transformers does.
#include <nlohmann/json.hpp>

#include "base/files.h"
#include "chat/template.h"

namespace sordino {
namespace {

namespace fs = std::filesystem;
using Sources = std::map<std::string, std::string>;

bool Exists(const fs::path& path) {
  std::error_code error;
  return fs::exists(fs::symlink_status(path, error));
}

const std::string* StringAt(const nlohmann::json& object, const char* key) {
  return object.contains(key) ? object[key].get_ptr<const std::string*>() : nullptr;
}

ChatTemplate::NamedTokens TokensOf(const nlohmann::json& config) {
  ChatTemplate::NamedTokens tokens;
  for (const auto& [name, token] : config.items()) {
    const std::string* text =
        token.is_object() ? StringAt(token, "content") : token.get_ptr<const std::string*>();
    if (name.ends_with("_token") && text != nullptr) tokens[name] = *text;
  }
  return tokens;
}

// By name. A lone template is the "default".
Result<Sources> SourcesOf(const fs::path& folder, const nlohmann::json& config) {
  Sources sources;
  if (const fs::path file = folder / "chat_template.jinja"; Exists(file)) {
    SORDINO_ASSIGN(sources["default"], ReadFile(file));
  } else if (const std::string* source = StringAt(config, "chat_template")) {
    sources["default"] = *source;
  } else if (const auto list = config.find("chat_template");
             list != config.end() && !list->is_null()) {
    for (const nlohmann::json& entry : *list) {
      const std::string *name = StringAt(entry, "name"), *text = StringAt(entry, "template");
      if (name != nullptr && text != nullptr) sources[*name] = *text;
    }
    if (!sources.contains("default")) {
      return Fail(
          "tokenizer_config.json: chat_template is neither a string nor a list with a default");
    }
  }
  return sources;
}

}  // namespace

Result<std::optional<ChatTemplate>> ChatTemplate::Load(const fs::path& folder) {
  nlohmann::json config = nlohmann::json::object();
  if (const fs::path file = folder / "tokenizer_config.json"; Exists(file)) {
    SORDINO_ASSIGN(config, ReadJsonFile(file));
    if (!config.is_object()) return Fail("{} is not a JSON object", file.string());
  }
  SORDINO_ASSIGN(const Sources sources, SourcesOf(folder, config));
  if (sources.empty()) return std::optional<ChatTemplate>();

  const NamedTokens tokens = TokensOf(config);
  SORDINO_ASSIGN(ChatTemplate chat_template, Parse(sources.at("default"), tokens));
  if (sources.contains("tool_use")) {
    SORDINO_ASSIGN(const ChatTemplate for_tools, Parse(sources.at("tool_use"), tokens));
    chat_template.tool_program_ = for_tools.program_;
  }
  return std::optional(std::move(chat_template));
}

}  // namespace sordino
