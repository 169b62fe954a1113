// As much of an x86-64 instruction as tracing needs: its length, where it goes, what it touches.
#pragma once

#include <cstdint>
#include <optional>

namespace sordino::verify {

// General registers go by their numbers in the encoding.
enum : uint8_t { kRax, kRcx, kRdx, kRbx, kRsp, kRbp, kRsi, kRdi };

// base + index * scale + displacement.
struct MemoryOperand {
  std::optional<uint8_t> base;
  std::optional<uint8_t> index;  // A vector register in a gather or scatter.
  uint8_t scale = 1;
  int64_t displacement = 0;  // As encoded: AVX-512 scales a short one by a constant.
  bool is_relative = false;  // To the instruction's end.
};

struct Instruction {
  enum class Flow { kNext, kJump, kBranch, kCall, kReturn };
  // What decides its accesses or its time, besides the address of a memory operand.
  enum class Use {
    kPlain,
    kNoAccess,  // lea and nop only spell an address.
    kStack,
    kFrame,
    kCopyString,
    kFillString,
    kDivision,
    kMaskedMove,  // AVX2's, whose mask is in `second_source`.
    kGather,      // Or scatter.
  };

  uint8_t length = 0;
  Flow flow = Flow::kNext;
  Use use = Use::kPlain;
  uint8_t condition = 0;            // Of a branch.
  std::optional<int64_t> distance;  // Of a direct jump, branch or call, from its end.

  // ModRM names `reg`, and either `memory` or the register `rm`. For a relative operand, bit 3 of
  // `rm` is what the prefix would add to a base.
  uint8_t modrm_offset = 0;
  uint8_t reg = 0;
  uint8_t rm = 0;
  std::optional<MemoryOperand> memory;

  bool repeats = false;       // Of a string instruction.
  uint8_t operand_bytes = 4;  // Of a division.
  uint8_t second_source = 0;  // vvvv.
  uint8_t vector_bytes = 0;
  uint8_t mask = 0;  // AVX-512's k1 to k7, or zero.
};

// Gives nothing for an instruction that is unknown, or whose accesses Instruction cannot describe.
// Does not allocate.
std::optional<Instruction> Decode(const uint8_t* code);

}  // namespace sordino::verify
