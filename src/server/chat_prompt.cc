#include "server/chat_prompt.h"

#include <utility>

#include "oblivious/mask.h"

namespace sordino {

Result<RenderedChat> RenderChat(const ChatTemplate& chat_template, Chat chat) {
  json::Array messages;
  for (ChatMessage& message : chat.messages) {
    const SecretView role = ct::View(message.role);
    json::Object members;
    members.emplace_back("role", json::Value{SecretText(role.begin(), role.end())});
    members.emplace_back("content", json::Value{std::move(message.text)});
    for (auto& detail : message.details) members.push_back(std::move(detail));
    messages.push_back({std::move(members)});
  }
  chat.variables.emplace_back("add_generation_prompt", json::Value{chat.add_generation_prompt});
  chat.variables.emplace_back("messages", json::Value{std::move(messages)});

  std::vector<OriginMark> marks;
  auto given = chat.messages.begin();
  for (const json::Value& message : *chat.variables.back().second.As<json::Array>()) {
    marks.push_back({*message.Find("role")->As<SecretText>(), Origin::kTemplate});
    const SecretView content = *message.Find("content")->As<SecretText>();
    for (const ChatPart& part : given++->parts) {
      marks.push_back({content.subspan(part.first, part.bytes), part.origin});
    }
  }
  return chat_template.Render(chat.variables, marks);
}

}  // namespace sordino
