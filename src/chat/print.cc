#include "chat/print.h"

#include <string>

#include "chat/compare.h"
#include "chat/quote.h"
#include "json/writer.h"

namespace sordino::jinja {
namespace {

std::string FloatRepr(double value) {
  const std::string digits = fmt::format("{}", value);
  return digits.find_first_not_of("-0123456789") == std::string::npos ? digits + ".0" : digits;
}

SecretText Digits(SecretInteger integer) {
  // The JSON reader saturates there. The refusal shows as much.
  if (Declassify(ct::Equal(integer.value, UINT32_MAX), Reveal::kInvalidInput)) {
    Refuse("an array of integers has one over {}", UINT32_MAX - 1);
  }
  return json::Writer().Integer(integer.value).FinishExact();
}

class Printer {
 public:
  Printer(Arena& arena, Notation notation, const JsonStyle& style)
      : arena_(arena), notation_(notation), style_(style), output_(arena) {}

  Text Print(const Value& value) {
    Add(value);
    return output_.Finish();
  }

 private:
  bool IsJson() const { return notation_ == Notation::kJson; }

  void Add(const Value& value) {
    const Arena::Level level(arena_);
    if (const auto* text = value.As<Text>()) {
      AddQuoted(arena_, *text, notation_, output_);
    } else if (const auto* list = value.As<List>()) {
      AddList(*list);
    } else if (const auto* dict = value.As<Dict>()) {
      AddDict(dict->entries);
    } else if (const auto* secret = value.As<SecretInteger>()) {
      output_.Add(Digits(*secret), value.origin);
    } else {
      output_.Add(Scalar(value), value.origin);
    }
  }

  std::string Scalar(const Value& value) const {
    if (const auto* integer = value.As<int64_t>()) return std::to_string(*integer);
    if (const auto* real = value.As<double>()) return FloatRepr(*real);
    if (const auto* truth = value.As<bool>()) {
      if (*truth) return IsJson() ? "true" : "True";
      return IsJson() ? "false" : "False";
    }
    if (value.Is<None>()) return IsJson() ? "null" : "None";
    if (value.Is<Undefined>() && !IsJson()) return "Undefined";
    Refuse("cannot print {}", TypeName(value));
  }

  void AddList(const List& list) {
    const bool tuple = list.kind == List::Kind::kTuple && !IsJson();
    output_.Add(tuple ? "(" : "[");
    AddEach(list.size, [&](size_t i) { Add(list[i]); });
    if (tuple && list.size == 1) output_.Add(",");
    output_.Add(tuple ? ")" : "]");
  }

  void AddDict(std::span<const Entry> entries) {
    if (style_.sort_keys) {
      const std::span<Entry> sorted = arena_.Copy(entries);
      SortByKey(arena_, sorted);
      entries = sorted;
    }
    output_.Add("{");
    AddEach(entries.size(), [&](size_t i) {
      const bool quote = IsJson() && !entries[i].key.Is<Text>();
      if (quote) output_.Add("\"");
      Add(entries[i].key);
      if (quote) output_.Add("\"");
      AddSeparator(style_.key_separator, ": ");
      Add(entries[i].value);
    });
    output_.Add("}");
  }

  template <typename AddItem>
  void AddEach(size_t count, AddItem add_item) {
    if (count == 0) return;
    ++depth_;
    for (size_t i = 0; i < count; ++i) {
      if (i > 0) AddSeparator(style_.item_separator, style_.indent ? "," : ", ");
      BreakLine();
      add_item(i);
    }
    --depth_;
    BreakLine();
  }

  void AddSeparator(const std::optional<Text>& chosen, std::string_view usual) {
    chosen ? output_.Add(*chosen) : output_.Add(usual);
  }

  void BreakLine() {
    if (!style_.indent) return;
    arena_.Spend(depth_);
    output_.Add("\n");
    for (size_t i = 0; i < depth_; ++i) output_.Add(*style_.indent);
  }

  Arena& arena_;
  Notation notation_;
  JsonStyle style_;
  TextBuilder output_;
  size_t depth_ = 0;
};

}  // namespace

Text ToText(Arena& arena, const Value& value) {
  if (const auto* text = value.As<Text>()) return *text;
  if (value.Is<Undefined>()) return {{}, true};
  Text text = Printer(arena, Notation::kPython, {}).Print(value);
  text.is_public = value.Is<int64_t, double>();
  return text;
}

Text ToJson(Arena& arena, const Value& value, const JsonStyle& style) {
  return Printer(arena, Notation::kJson, style).Print(value);
}

Text Join(Arena& arena, const List& list, Text separator) {
  arena.Spend(list.size);
  TextBuilder joined(arena);
  for (size_t i = 0; i < list.size; ++i) {
    if (i > 0) joined.Add(separator);
    joined.Add(ToText(arena, list[i]));
  }
  return joined.Finish();
}

}  // namespace sordino::jinja
