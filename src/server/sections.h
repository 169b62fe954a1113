// Parts a reply into reasoning, content and tool calls.
#pragma once

#include <optional>

#include "oblivious/utf8.h"
#include "server/dialect.h"
#include "server/stop_filter.h"
#include "server/tool_calls.h"

namespace sordino {

// What one step adds. A text whose buffer is empty is absent.
struct Sections {
  ct::RepairedText content = {};
  ct::RepairedText reasoning = {};
  std::vector<ToolCall> calls = {};  // Each whole, once it has ended.
};

constexpr std::string_view kListedCallsMark = "[TOOL_CALLS]";

// What looks like a call but is none, or is cut short, comes out as content.
//
// Reveals: at which steps the sections change, for how long the reply's start could still be a
// mark, and what FindToolCalls does.
class SectionSplitter {
 public:
  explicit SectionSplitter(Dialect dialect);

  Sections Push(const ct::RepairedText& piece, bool is_last);

 private:
  enum class State { kMayThink, kThinking, kMayCall, kContent, kCall };

  void Enter(State state, std::string_view end_mark = {});
  void EnterContent();
  // Each returns the text that the next state must take, if it entered one.
  std::optional<PaddedText> ReadOpening(const PaddedText& text, bool is_last);
  std::optional<PaddedText> ReadOn(const PaddedText& text, bool is_last, Sections& sections);
  void EndCall(bool has_end_mark, Sections& sections);

  Dialect dialect_;
  State state_ = State::kContent;
  std::optional<StopFilter> until_;  // The mark that ends this state.
  ct::Mask is_leading_;              // White space after a mark is dropped.
  PaddedText held_;                  // An opening or a call so far.
  SecretText is_held_;               // Of a call: for each byte, whether it is more than padding.
};

}  // namespace sordino
