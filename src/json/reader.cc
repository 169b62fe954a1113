#include "json/reader.h"

#include <nlohmann/json.hpp>
#include <string>
#include <utility>

#include "json/skeleton.h"
#include "json/strings.h"
#include "oblivious/mask.h"

namespace sordino::json {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

// Builds a Value from the library's events, putting the secrets back.
class Builder final : public nlohmann::json_sax<nlohmann::json> {
 public:
  explicit Builder(std::vector<Value> secrets) : secrets_(std::move(secrets)) {}

  Value TakeRoot() { return std::move(root_); }
  const std::string& fault() const { return fault_; }

  bool null() override { return Add({nullptr}); }
  bool boolean(bool value) override { return Add({value}); }
  bool number_integer(int64_t value) override { return Add({value}); }
  bool number_unsigned(uint64_t value) override {
    return Add(value > INT64_MAX ? Value{static_cast<double>(value)}
                                 : Value{static_cast<int64_t>(value)});
  }
  bool number_float(double value, const std::string& /*text*/) override { return Add({value}); }
  bool string(std::string& /*empty*/) override { return Add(std::move(secrets_[next_++])); }
  bool binary(binary_t& /*bytes*/) override { return false; }

  bool key(std::string& /*empty*/) override {
    const auto* name = secrets_[next_++].As<SecretText>();
    if (name == nullptr) return false;
    // Keys are part of the structure.
    std::get<Object>(open_.back().data)
        .emplace_back(Declassify(*name, Reveal::kJsonStructure), Value{});
    return true;
  }

  bool start_object(size_t /*size*/) override { return Open({Object()}); }
  bool end_object() override { return Close(); }
  bool start_array(size_t /*size*/) override { return Open({Array()}); }
  bool end_array() override { return Close(); }

  bool parse_error(size_t /*position*/, const std::string& /*token*/,
                   const nlohmann::json::exception& error) override {
    constexpr int kNumberOverflow = 406;
    if (error.id == kNumberOverflow) fault_ = "a number is out of range";
    return false;
  }

 private:
  bool Add(Value value) {
    if (open_.empty()) {
      root_ = std::move(value);
    } else if (auto* array = std::get_if<Array>(&open_.back().data)) {
      array->push_back(std::move(value));
    } else {
      std::get<Object>(open_.back().data).back().second = std::move(value);
    }
    return true;
  }

  bool Open(Value container) {
    if (open_.size() == kMaxDepth) {
      fault_ = fmt::format("it nests more than {} deep", kMaxDepth);
      return false;
    }
    open_.push_back(std::move(container));
    return true;
  }

  bool Close() {
    Value container = std::move(open_.back());
    open_.pop_back();
    return Add(std::move(container));
  }

  std::vector<Value> secrets_;
  size_t next_ = 0;
  std::vector<Value> open_;
  Value root_;
  std::string fault_ = "a value or a punctuation mark is missing or out of place";
};

Result<Value> ParseOrGiveCause(SecretView body) {
  if (body.size() > UINT32_MAX) return Fail("it is 4 GiB or longer");
  const SecretView opening = body.first(std::min(body.size(), kByteOrderMark.size()));
  // The mark lies outside every string.
  if (Declassify(ct::Equal(opening, ct::View(kByteOrderMark)), Reveal::kJsonStructure)) {
    body = body.subspan(opening.size());
  }
  SORDINO_ASSIGN(SplitBody split, SplitStrings(body));
  SORDINO_ASSIGN(Skeleton skeleton, RevealSkeleton(std::move(split)));
  Builder builder(std::move(skeleton.secrets));
  if (!nlohmann::json::sax_parse(skeleton.text, &builder)) return Error{builder.fault()};
  return builder.TakeRoot();
}

}  // namespace

Excess FindExcess(SecretView body, size_t max_string_bytes) {
  Secret<uint64_t> open, escaped;                // One or zero.
  Secret<uint64_t> string_excess, depth_excess;  // A count that falls below zero sets the top bit.
  Secret<uint64_t> levels_left = kMaxDepth;
  Secret<uint64_t> bytes_left = max_string_bytes;
  for (const SecretByte byte : body) {
    const auto is = [](SecretByte a, uint8_t b) { return ct::Equal(a, b).Bit<uint64_t>(); };
    open = open ^ (is(byte, '"') & ~escaped);
    escaped = open & is(byte, '\\') & ~escaped;
    // An escape takes up to six bytes, and gives one or more.
    bytes_left =
        ct::Select(ct::Mask::FromBit(open), bytes_left - 1 + escaped * 5, max_string_bytes + 1);
    levels_left += (is(byte | 0x20, '}') & ~open) - (is(byte | 0x20, '{') & ~open);
    string_excess |= bytes_left;
    depth_excess |= levels_left;
  }
  // The refusal shows as much.
  const uint64_t found =
      Declassify(depth_excess >> 63 << 1 | string_excess >> 63, Reveal::kInvalidInput);
  return found == 0 ? Excess::kNone : found == 1 ? Excess::kString : Excess::kDepth;
}

Result<Value> Parse(SecretView body) {
  Result<Value> value = ParseOrGiveCause(body);
  if (!value.ok()) return Fail("invalid JSON: {}", value.error().message);
  return value;
}

}  // namespace sordino::json
