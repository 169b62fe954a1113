#include "verify/instruction.h"

#include <cstring>
#include <string_view>

namespace sordino::verify {
namespace {

using Flow = Instruction::Flow;
using Use = Instruction::Use;

// What follows each opcode (Intel's manual, volume 2, appendix A):
//   .  nothing      b  a byte             z  2 or 4 bytes            v  2, 4 or 8 bytes
//   m  ModRM        B  ModRM and a byte   Z  ModRM and 2 or 4 bytes  x  refused
constexpr std::string_view kOneByteForms =
    "mmmmbzxxmmmmbzxx"
    "mmmmbzxxmmmmbzxx"
    "mmmmbzxxmmmmbzxx"
    "mmmmbzxxmmmmbzxx"
    "xxxxxxxxxxxxxxxx"
    "................"
    "xxxmxxxxzZbBxxxx"
    "bbbbbbbbbbbbbbbb"
    "BZxBmmmmmmmmmmxx"
    "..........x....."
    "xxxx..xxbz..xxxx"
    "bbbbbbbbvvvvvvvv"
    "BBx.xxBZx.xxxxxx"
    "mmmmxxxxmmmmmmmm"
    "xxxxxxxxzzxbxxxx"
    "xxxxx.mm..xx..mm";
constexpr std::string_view kTwoByteForms =
    "xmxxx.xxxxxxxmxx"
    "mmmmmmmmmmmmmmmm"
    "xxxxxxxxmmmmmmmm"
    "x.xxxxxxxxxxxxxx"
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmmmmmmmmmm"
    "BBBBmmm.mmmmmmmm"
    "zzzzzzzzzzzzzzzz"
    "mmmmmmmmmmmmmmmm"
    "xx.mBmxxxxxmBmmm"
    "mmmmmmmmmxBmmmmm"
    "mmBmBBBm........"
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmxmmmmmmmx";

enum Map : uint8_t { kOneByte, k0F, k0F38, k0F3A };

class Reader {
 public:
  explicit Reader(const uint8_t* code) : start_(code), next_(code) {}

  std::optional<Instruction> Read() {
    ReadPrefixes();
    ReadOpcode();
    char form = Form();
    if (form == 'x') return std::nullopt;
    if (form == 'm' || form == 'B' || form == 'Z') ReadModRm();
    if (IsUnaryGroup() && Extension() < 2) form = opcode_ == 0xF6 ? 'B' : 'Z';  // test
    const int64_t immediate = ReadSigned(ImmediateBytes(form));
    out_.length = static_cast<uint8_t>(next_ - start_);
    FindFlow(immediate);
    out_.use = FindUse();
    out_.operand_bytes = opcode_ == 0xF6 ? 1 : wide_ ? 8 : narrow_ ? 2 : 4;
    if (IsRefused()) return std::nullopt;
    return out_;
  }

 private:
  bool In(Map map, uint8_t first, uint8_t last) const {
    return map_ == map && first <= opcode_ && opcode_ <= last;
  }
  bool Is(Map map, uint8_t opcode) const { return In(map, opcode, opcode); }
  bool IsVector() const { return out_.vector_bytes != 0; }
  bool IsUnaryGroup() const { return In(kOneByte, 0xF6, 0xF7); }
  bool IsGather() const {
    return IsVector() && (In(k0F38, 0x90, 0x93) || In(k0F38, 0xA0, 0xA3) || In(k0F38, 0xC6, 0xC7));
  }
  int Extension() const { return out_.reg & 7; }

  int64_t ReadSigned(size_t bytes) {
    if (bytes == 0) return 0;
    uint64_t value = 0;
    std::memcpy(&value, next_, bytes);
    next_ += bytes;
    return static_cast<int64_t>(value << (64 - 8 * bytes)) >> (64 - 8 * bytes);
  }

  void ReadPrefixes() {
    for (;; ++next_) {
      const uint8_t byte = *next_;
      if (byte == 0x66) {
        narrow_ = true;
      } else if (byte == 0xF2 || byte == 0xF3) {
        out_.repeats = true;
      } else if (byte == 0x64 || byte == 0x65) {
        has_segment_ = true;
      } else if (byte == 0x67) {
        has_short_address_ = true;
      } else if (byte != 0xF0 && (byte & 0xE7) != 0x26) {
        break;
      }
    }
    if ((*next_ & 0xF0) != 0x40) return;
    rex_ = *next_++;
    wide_ = rex_ & 8;
  }

  void ReadOpcode() {
    const uint8_t first = *next_++;
    if (first == 0xC4 || first == 0xC5 || first == 0x62) {
      ReadVectorPrefix(first);
    } else if (first == 0x0F) {
      map_ = *next_ == 0x38 ? k0F38 : *next_ == 0x3A ? k0F3A : k0F;
      if (map_ != k0F) ++next_;
    } else {
      --next_;
    }
    opcode_ = *next_++;
  }

  // VEX of two or three bytes, or EVEX. They hold REX's bits inverted.
  void ReadVectorPrefix(uint8_t first) {
    const uint8_t head = *next_;
    rex_ = ~head >> 5 & (first == 0xC5 ? 4 : 7);
    map_ = first == 0xC5 ? k0F : static_cast<Map>(head & (first == 0xC4 ? 31 : 15));
    if (first != 0xC5) ++next_;
    const uint8_t middle = *next_++;
    out_.second_source = ~middle >> 3 & 15;
    out_.vector_bytes = middle & 4 ? 32 : 16;
    is_evex_ = first == 0x62;
    if (!is_evex_) return;
    const uint8_t tail = *next_++;
    out_.second_source |= tail & 8 ? 0 : 16;
    out_.vector_bytes = 16 << (tail >> 5 & 3);
    out_.mask = tail & 7;
  }

  char Form() const {
    if (map_ == kOneByte) return IsVector() ? 'x' : kOneByteForms[opcode_];
    if (map_ == k0F) return kTwoByteForms[opcode_];
    return map_ == k0F38 ? 'm' : map_ == k0F3A ? 'B' : 'x';
  }

  size_t ImmediateBytes(char form) const {
    if (form == '.' || form == 'm') return 0;
    if (form == 'b' || form == 'B') return 1;
    if (wide_) return form == 'v' ? 8 : 4;
    return narrow_ ? 2 : 4;
  }

  void ReadModRm() {
    out_.modrm_offset = static_cast<uint8_t>(next_ - start_);
    const uint8_t modrm = *next_++;
    const int mode = modrm >> 6;
    out_.reg = (modrm >> 3 & 7) | (rex_ & 4) << 1;
    out_.rm = (modrm & 7) | (rex_ & 1) << 3;
    if (mode == 3) return;

    MemoryOperand& memory = out_.memory.emplace();
    memory.base = out_.rm;
    const bool has_sib = (modrm & 7) == kRsp;
    if (has_sib) {
      const uint8_t sib = *next_++;
      const uint8_t index = (sib >> 3 & 7) | (rex_ & 2) << 2;
      memory.base = (sib & 7) | (rex_ & 1) << 3;
      memory.scale = 1 << (sib >> 6);
      if (index != kRsp) memory.index = index;
      if (IsGather()) memory.index = index | (out_.second_source & 16);
    }
    if (mode == 0 && (*memory.base & 7) == kRbp) {
      memory.base.reset();
      memory.is_relative = !has_sib;
    }
    memory.displacement = ReadSigned(mode == 1 ? 1 : mode == 2 || !memory.base ? 4 : 0);
  }

  void FindFlow(int64_t immediate) {
    if (In(kOneByte, 0x70, 0x7F) || In(k0F, 0x80, 0x8F)) {
      out_.flow = Flow::kBranch;
      out_.condition = opcode_ & 15;
      out_.distance = immediate;
    } else if (In(kOneByte, 0xE8, 0xEB)) {
      out_.flow = opcode_ == 0xE8 ? Flow::kCall : Flow::kJump;
      out_.distance = immediate;
    } else if (Is(kOneByte, 0xFF) && (Extension() == 2 || Extension() == 4)) {
      out_.flow = Extension() == 2 ? Flow::kCall : Flow::kJump;
    } else if (Is(kOneByte, 0xC3)) {
      out_.flow = Flow::kReturn;
    }
  }

  Use FindUse() const {
    if (Is(kOneByte, 0x8D) || In(k0F, 0x1E, 0x1F)) return Use::kNoAccess;
    if (out_.flow == Flow::kCall || out_.flow == Flow::kReturn || In(kOneByte, 0x50, 0x5F) ||
        Is(kOneByte, 0x68) || Is(kOneByte, 0x6A) || In(kOneByte, 0x9C, 0x9D) ||
        (Is(kOneByte, 0xFF) && Extension() == 6)) {
      return Use::kStack;
    }
    if (Is(kOneByte, 0xC9)) return Use::kFrame;
    if (In(kOneByte, 0xA4, 0xA5)) return Use::kCopyString;
    if (In(kOneByte, 0xAA, 0xAB)) return Use::kFillString;
    if (IsUnaryGroup() && Extension() >= 6) return Use::kDivision;
    const bool is_vex = IsVector() && !is_evex_;
    if (is_vex && (In(k0F38, 0x2C, 0x2F) || Is(k0F38, 0x8C) || Is(k0F38, 0x8E))) {
      return Use::kMaskedMove;
    }
    return IsGather() ? Use::kGather : Use::kPlain;
  }

  bool IsRefused() const {
    const bool is_far = Is(kOneByte, 0xFF) && (Extension() == 3 || Extension() == 5);
    const bool is_transaction = In(kOneByte, 0xC6, 0xC7) && Extension() == 7;
    const bool is_division = out_.use == Use::kDivision;
    if (!out_.memory) {
      const bool divides_by_high_byte = is_division && opcode_ == 0xF6 && !rex_ && out_.rm >= 4;
      return is_transaction || divides_by_high_byte;
    }
    // The bit's number moves the address.
    const bool is_bit_test = map_ == k0F && (opcode_ & 0xE7) == 0xA3;
    const bool is_read_by_tracer = is_division || out_.flow != Flow::kNext;
    return is_far || is_bit_test || (has_segment_ && is_read_by_tracer) ||
           (has_short_address_ && out_.use != Use::kNoAccess);
  }

  const uint8_t* start_;
  const uint8_t* next_;
  Instruction out_;
  Map map_ = kOneByte;
  uint8_t opcode_ = 0;
  uint8_t rex_ = 0;
  bool is_evex_ = false;
  bool wide_ = false;
  bool narrow_ = false;
  bool has_segment_ = false;
  bool has_short_address_ = false;
};

}  // namespace

std::optional<Instruction> Decode(const uint8_t* code) { return Reader(code).Read(); }

}  // namespace sordino::verify
