// How a model marks its reasoning and its tool calls.
#pragma once

#include <string_view>

#include "chat/template.h"

namespace sordino {

constexpr std::string_view kThinkOpen = "<think>";
constexpr std::string_view kThinkClose = "</think>";

// A call is an object with a "name", and "arguments" or "parameters".
enum class CallStyle {
  kNone,
  kTagged,  // Qwen: <tool_call>CALL</tool_call>, any number of times.
  kListed,  // Mistral: [TOOL_CALLS] [CALL, ...]
  kBare,    // Llama 3.1: the whole reply is a CALL.
};

enum class Reasoning { kNever, kMayBegin, kHasBegun };

// What to look for in one reply.
struct Dialect {
  Reasoning reasoning = Reasoning::kNever;
  CallStyle calls = CallStyle::kNone;
  bool is_one_call = false;  // The reply ends with its first call.
  bool has_short_ids = false;
};

inline CallStyle CallStyleOf(const ChatTemplate& chat_template) {
  if (!chat_template.Mentions("tools") || chat_template.Mentions("<function="))
    return CallStyle::kNone;
  if (chat_template.Mentions("<tool_call>")) return CallStyle::kTagged;
  if (chat_template.Mentions("[TOOL_CALLS]") && !chat_template.Mentions("[ARGS]"))
    return CallStyle::kListed;
  return chat_template.Mentions(R"("parameters": )") ? CallStyle::kBare : CallStyle::kNone;
}

}  // namespace sordino
