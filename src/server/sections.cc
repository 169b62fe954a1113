#include "server/sections.h"

#include <utility>

#include "oblivious/compact.h"

namespace sordino {
namespace {

using ct::Mask;

constexpr std::string_view kCallOpen = "<tool_call>";
constexpr std::string_view kCallClose = "</tool_call>";
constexpr std::string_view kBareCallStart = R"({"name")";

// Each of these decides where a section lies.
bool Shows(Mask condition) { return Declassify(condition, Reveal::kReplySection); }

Mask IsPresent(const PaddedText& text, size_t i) {
  return ct::Less(Secret(static_cast<uint32_t>(i)), text.length);
}

PaddedText Padded(SecretView text) {
  return {{text.begin(), text.end()}, static_cast<uint32_t>(text.size())};
}

template <typename Text>
void Append(Text& to, const PaddedText& more) {
  SecretText keep;
  for (uint32_t i = 0; i < to.bytes.size(); ++i)
    keep.push_back(ct::Less(Secret(i), to.length).template Bit<uint8_t>());
  for (size_t i = 0; i < more.bytes.size(); ++i) keep.push_back(IsPresent(more, i).Bit<uint8_t>());
  to.bytes.insert(to.bytes.end(), more.bytes.begin(), more.bytes.end());
  to.length = ct::Compact(to.bytes, keep);
}

// Drops white space for as long as `is_leading` holds.
PaddedText WithoutLeadingSpace(PaddedText text, Mask& is_leading) {
  SecretText keep(text.bytes.size());
  for (size_t i = 0; i < keep.size(); ++i) {
    is_leading &= ct::Less(text.bytes[i], ' ' + 1) | ~IsPresent(text, i);
    keep[i] = (IsPresent(text, i) & ~is_leading).Bit<uint8_t>();
  }
  text.length = ct::Compact(text.bytes, keep);
  return text;
}

}  // namespace

SectionSplitter::SectionSplitter(Dialect dialect) : dialect_(dialect) {
  if (dialect.reasoning == Reasoning::kHasBegun) {
    Enter(State::kThinking, kThinkClose);
  } else {
    Enter(dialect.reasoning == Reasoning::kMayBegin ? State::kMayThink : State::kMayCall);
  }
}

void SectionSplitter::Enter(State state, std::string_view end_mark) {
  if (state == State::kMayCall && dialect_.calls != CallStyle::kBare) return EnterContent();
  state_ = state;
  until_.reset();
  if (!end_mark.empty()) until_.emplace(std::vector<SecretText>{Padded(ct::View(end_mark)).bytes});
}

void SectionSplitter::EnterContent() {
  const CallStyle style = dialect_.calls;
  Enter(State::kContent, style == CallStyle::kTagged   ? kCallOpen
                         : style == CallStyle::kListed ? kListedCallsMark
                                                       : "");
}

Sections SectionSplitter::Push(const ct::RepairedText& piece, bool is_last) {
  Sections sections;
  for (std::optional text = PaddedText{piece.bytes, piece.length}; text;) {
    text = WithoutLeadingSpace(*std::move(text), is_leading_);
    const bool is_opening = state_ == State::kMayThink || state_ == State::kMayCall;
    text = is_opening ? ReadOpening(*text, is_last) : ReadOn(*text, is_last, sections);
  }
  for (ct::RepairedText* text : {&sections.content, &sections.reasoning}) {
    text->max_characters = text->bytes.size();
  }
  return sections;
}

std::optional<PaddedText> SectionSplitter::ReadOpening(const PaddedText& text, bool is_last) {
  const bool may_think = state_ == State::kMayThink;
  const std::string_view mark = may_think ? kThinkOpen : kBareCallStart;
  Append(held_, text);
  held_.bytes.resize(std::max(held_.bytes.size(), mark.size()));
  Mask agrees(true);
  for (size_t i = 0; i < mark.size(); ++i) {
    agrees &= ct::Equal(held_.bytes[i], mark[i]) | ~IsPresent(held_, i);
  }
  const Mask is_whole = IsPresent(held_, mark.size() - 1);
  if (!is_last && Shows(agrees & ~is_whole)) {
    held_.bytes.resize(mark.size());
    return std::nullopt;
  }
  PaddedText start = std::exchange(held_, {});
  if (!Shows(agrees & is_whole)) {
    may_think ? Enter(State::kMayCall) : EnterContent();
  } else if (may_think) {
    Enter(State::kThinking, kThinkClose);
    is_leading_ = Mask(true);
    start.bytes.erase(start.bytes.begin(), start.bytes.begin() + kThinkOpen.size());
    start.length -= kThinkOpen.size();
  } else {
    Enter(State::kCall);
  }
  return start;
}

std::optional<PaddedText> SectionSplitter::ReadOn(const PaddedText& text, bool is_last,
                                                  Sections& sections) {
  const StopFilter::Passed passed =
      until_ ? until_->Push(text, is_last) : StopFilter::Passed{text, {}};
  const bool has_ended = until_ && Shows(passed.stopped);
  if (state_ == State::kCall) {
    // A call is sent whole, and so shows its length. Appending at that length would show each
    // token's, so the pieces stay padded until then.
    held_.bytes.insert(held_.bytes.end(), passed.text.bytes.begin(), passed.text.bytes.end());
    for (size_t i = 0; i < passed.text.bytes.size(); ++i)
      is_held_.push_back(IsPresent(passed.text, i).Bit<uint8_t>());
    if (has_ended || is_last) EndCall(has_ended, sections);
  } else {
    Append(state_ == State::kThinking ? sections.reasoning : sections.content, passed.text);
  }
  if (!has_ended) return std::nullopt;
  PaddedText rest = StopFilter::Rest(text, passed);
  is_leading_ = Mask(true);
  if (state_ == State::kContent) {
    Enter(State::kCall, dialect_.calls == CallStyle::kTagged ? kCallClose : "");
  } else {
    Enter(State::kMayCall);
  }
  return rest;
}

void SectionSplitter::EndCall(bool has_end_mark, Sections& sections) {
  SecretText text = std::exchange(held_, {}).bytes;
  text.resize(Declassify(ct::Compact(text, std::exchange(is_held_, {})), Reveal::kReplySection));
  const std::vector<ToolCall> calls = FindToolCalls(text);
  sections.calls.insert(sections.calls.end(), calls.begin(), calls.end());
  if (!calls.empty()) return;
  if (dialect_.calls == CallStyle::kTagged) Append(sections.content, Padded(ct::View(kCallOpen)));
  Append(sections.content, Padded(text));
  if (has_end_mark) Append(sections.content, Padded(ct::View(kCallClose)));
}

}  // namespace sordino
