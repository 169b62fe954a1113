#include "chat/variables.h"

#include <algorithm>
#include <functional>
#include <unordered_map>
#include <vector>

namespace sordino::jinja {
namespace {

// What a value counts for in the size of the input, besides its text.
constexpr size_t kValueBytes = 16;

const SecretByte* Start(const OriginMark& mark) { return mark.bytes.data(); }

class Importer {
 public:
  Importer(Arena& arena, std::span<const OriginMark> marks)
      : arena_(arena), marks_(marks.begin(), marks.end()) {
    std::ranges::sort(marks_, {}, Start);
  }

  Dict Convert(const json::Object& object) {
    arena_.Allow(object.size() * kValueBytes);
    const std::span<Entry> entries = arena_.Allocate<Entry>(object.size());
    std::unordered_map<std::string_view, size_t> places;
    for (const auto& [key, value] : object) {
      arena_.Allow(key.size());
      const size_t place = places.try_emplace(key, places.size()).first->second;
      entries[place] = {{PublicText(arena_, key, Origin::kUser)}, Import(value)};
    }
    return {entries.first(places.size())};
  }

 private:
  Value Import(const json::Value& value) {
    const Arena::Level level(arena_);
    return std::visit([&](const auto& data) { return Value{Convert(data), Origin::kUser}; },
                      value.data);
  }
  static Value Import(Token id) { return {SecretInteger{id}, Origin::kUser}; }

  static None Convert(std::nullptr_t) { return {}; }
  static bool Convert(bool truth) { return truth; }
  static int64_t Convert(int64_t integer) { return integer; }
  static double Convert(double real) { return real; }

  template <typename Item>
  List Convert(const std::vector<Item>& array) {
    arena_.Allow(array.size() * kValueBytes);
    const std::span<Value> items = arena_.Allocate<Value>(array.size());
    for (size_t i = 0; i < items.size(); ++i) items[i] = Import(array[i]);
    return ListOver(items);
  }

  Text Convert(const SecretText& bytes) {
    arena_.Allow(bytes.size());
    const std::span<Cell> cells = arena_.Allocate<Cell>(bytes.size());
    const auto fill = [&](size_t start, size_t count, Origin origin) {
      const size_t end = std::min(start + count, bytes.size());
      for (size_t i = start; i < end; ++i) cells[i] = MakeCell(bytes[i], origin);
    };
    fill(0, bytes.size(), Origin::kUser);
    for (auto mark = std::ranges::lower_bound(marks_, bytes.data(), {}, Start);
         mark != marks_.end() && std::less()(Start(*mark), bytes.data() + bytes.size()); ++mark) {
      fill(Start(*mark) - bytes.data(), mark->bytes.size(), mark->origin);
    }
    return {cells};
  }

  Arena& arena_;
  std::vector<OriginMark> marks_;  // By address.
};

}  // namespace

Dict ImportVariables(Arena& arena, const json::Object& variables,
                     std::span<const OriginMark> marks) {
  return Importer(arena, marks).Convert(variables);
}

}  // namespace sordino::jinja
