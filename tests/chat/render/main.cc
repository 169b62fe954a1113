// Usage: sordino_render MODEL_FOLDER
//
// Renders the folder's chat template for each line of the input, a JSON object of variables. Writes
// a line for each: {"text": "...", "origins": "a digit for each byte"} or {"error": "..."}.
#include <fmt/format.h>

#include <iostream>
#include <string>

#include "chat/template.h"
#include "json/reader.h"
#include "json/writer.h"

namespace sordino {
namespace {

Result<RenderedChat> Render(const ChatTemplate& chat_template, const std::string& line) {
  SORDINO_ASSIGN(const json::Value variables, json::Parse(Classify(line)));
  if (variables.As<json::Object>() == nullptr) return Fail("the variables are not an object");
  return chat_template.Render(*variables.As<json::Object>());
}

std::string Describe(const Result<RenderedChat>& chat) {
  json::Writer writer;
  if (chat.ok()) {
    std::string origins = Declassify(chat->origins, Reveal::kOutput);
    for (char& origin : origins) origin += '0';
    writer.Raw(R"({"text":)").String(chat->text).Raw(R"(,"origins":")").Raw(origins).Raw("\"}");
  } else {
    writer.Raw(R"({"error":)").String(ct::View(chat.error().message)).Raw("}");
  }
  return Declassify(writer.FinishExact(), Reveal::kOutput);
}

Status Run(const char* folder) {
  SORDINO_ASSIGN(const std::optional<ChatTemplate> chat_template, ChatTemplate::Load(folder));
  if (!chat_template) return Fail("{} has no chat template", folder);
  for (std::string line; std::getline(std::cin, line);) {
    fmt::println("{}", Describe(Render(*chat_template, line)));
  }
  return {};
}

}  // namespace
}  // namespace sordino

int main(int argc, char** argv) {
  const sordino::Status status =
      argc == 2 ? sordino::Run(argv[1]) : sordino::Fail("usage: sordino_render MODEL_FOLDER");
  if (!status.ok()) fmt::println(stderr, "{}", status.error().message);
  return status.ok() ? 0 : 1;
}
