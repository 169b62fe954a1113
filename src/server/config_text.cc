#include "server/config_text.h"

#include <toml++/toml.h>

#include <algorithm>

#include "server/keys.h"

namespace sordino {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

// As a TOML string. `text` holds no control characters.
std::string Quote(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') quoted += '\\';
    quoted += c;
  }
  return quoted + '"';
}

// A text, and where its values lie. Those places are good for one change.
class Document {
 public:
  explicit Document(std::string text)
      : text_(std::move(text)), newline_(text_.find("\r\n") == text_.npos ? "\n" : "\r\n") {
    if (!text_.empty() && !text_.ends_with('\n')) text_ += newline_;
    root_ = toml::parse(text_);
  }

  const toml::array* tenants() const { return root_["tenants"].as_array(); }
  const toml::table& tenant(size_t index) const { return *tenants()->at(index).as_table(); }

  bool IsBracketed(const toml::array& array) const {
    return array.empty() || !array[0].is_table() || array[0].as_table()->is_inline();
  }

  std::string Source(const toml::node& node) const {
    return text_.substr(Begin(node), End(node) - Begin(node));
  }

  std::string Replace(const toml::node& node, std::string_view value) {
    return text_.replace(Begin(node), End(node) - Begin(node), value);
  }

  std::string AppendLines(std::initializer_list<std::string_view> lines) {
    if (!text_.empty() && text_ != kByteOrderMark) text_ += newline_;
    for (const std::string_view line : lines) text_.append(line).append(newline_);
    return text_;
  }

  // Puts `entry` after the entry of `table` whose value is `sibling`.
  std::string AddEntry(const toml::table& table, const toml::node& sibling,
                       const std::string& entry) {
    if (table.is_inline()) return text_.insert(End(sibling), ", " + entry);
    return text_.insert(text_.find('\n', End(sibling)) + 1,
                        Indent(Begin(sibling)) + entry + newline_);
  }

  std::string AddElement(const toml::array& array, const std::string& element) {
    const size_t closing = End(array) - 1;
    if (array.empty()) return text_.insert(closing, element);
    const size_t last_end = End(array.back());
    if (!BeginsLine(closing)) return text_.insert(last_end, ", " + element);
    const bool has_comma = text_[SkipBlanksAndComments(last_end)] == ',';
    text_.insert(LineStart(closing), Indent(Begin(array.back())) + element + "," + newline_);
    return has_comma ? text_ : text_.insert(last_end, ",");
  }

  std::string RemoveElement(const toml::node& element) {
    size_t begin = Begin(element);
    size_t end = End(element);
    if (const size_t next = SkipBlanksAndComments(end); text_[next] == ',') {
      text_.erase(next, 1);
    } else if (!BeginsLine(begin)) {
      const size_t previous = text_.find_last_not_of(" \t", begin - 1);
      if (text_[previous] == ',') return text_.erase(previous, end - previous);
    }
    end = text_.find_first_not_of(" \t", end);
    if (BeginsLine(begin) && (text_[end] == '\r' || text_[end] == '\n')) {
      begin = LineStart(begin);
      end = text_.find('\n', end) + 1;
    }
    return text_.erase(begin, end - begin);
  }

 private:
  size_t Begin(const toml::node& node) const { return Offset(node.source().begin); }
  size_t End(const toml::node& node) const { return Offset(node.source().end); }

  // Lines and columns count from one, and columns are in characters.
  size_t Offset(toml::source_position position) const {
    size_t offset = text_.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0;
    for (size_t line = 1; line < position.line; ++line) offset = text_.find('\n', offset) + 1;
    for (size_t column = 1; column < position.column; ++column) {
      ++offset;
      while (offset < text_.size() && (text_[offset] & 0xC0) == 0x80) ++offset;
    }
    return offset;
  }

  // Without a line break before `offset`, npos + 1 is the zero that is wanted.
  size_t LineStart(size_t offset) const { return text_.rfind('\n', offset) + 1; }

  std::string Indent(size_t offset) const {
    const size_t start = LineStart(offset);
    return text_.substr(start, text_.find_first_not_of(" \t", start) - start);
  }

  bool BeginsLine(size_t offset) const {
    return LineStart(offset) + Indent(offset).size() == offset;
  }

  // Within an array, so something follows.
  size_t SkipBlanksAndComments(size_t offset) const {
    while (true) {
      offset = text_.find_first_not_of(" \t\r\n", offset);
      if (text_[offset] != '#') return offset;
      offset = text_.find('\n', offset);
    }
  }

  std::string text_;
  std::string newline_;
  toml::table root_;
};

}  // namespace

std::string WithTenant(std::string text, const std::string& name, const KeyHash& hash) {
  Document document(std::move(text));
  const std::string name_entry = "name = " + Quote(name);
  const std::string key_entry = "key_sha256 = " + Quote(ToHex(hash));
  if (const toml::array* tenants = document.tenants(); tenants && document.IsBracketed(*tenants)) {
    return document.AddElement(*tenants, fmt::format("{{ {}, {} }}", name_entry, key_entry));
  }
  return document.AppendLines({"[[tenants]]", name_entry, key_entry});
}

std::string WithShare(std::string text, size_t tenant, Share share) {
  Document document(std::move(text));
  const toml::table& table = document.tenant(tenant);
  const std::string value = Quote(ShareName(share));
  if (const toml::node* old = table.get("share")) return document.Replace(*old, value);
  return document.AddEntry(table, table.at("key_sha256"), "share = " + value);
}

std::string WithKey(std::string text, size_t tenant, const KeyHash& hash) {
  Document document(std::move(text));
  const toml::node& keys = document.tenant(tenant).at("key_sha256");
  const std::string value = Quote(ToHex(hash));
  if (keys.is_array()) return document.AddElement(*keys.as_array(), value);
  return document.Replace(keys, fmt::format("[{}, {}]", document.Source(keys), value));
}

std::string WithoutKey(std::string text, size_t tenant, size_t key) {
  Document document(std::move(text));
  const toml::node& keys = document.tenant(tenant).at("key_sha256");
  if (keys.is_array()) return document.RemoveElement(keys.as_array()->at(key));
  return document.Replace(keys, "[]");
}

}  // namespace sordino
