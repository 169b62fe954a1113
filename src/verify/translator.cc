#include "verify/translator.h"

#include <algorithm>
#include <cstring>

#include "base/result.h"

namespace sordino::verify {
namespace {

using Flow = Instruction::Flow;
using Use = Instruction::Use;

constexpr size_t kBlockInstructions = 256;
// Bounds for one instruction.
constexpr size_t kMostSlots = 16;
constexpr ptrdiff_t kMostCodeBytes = 128;
// Whole pages, since a CPU is slow to write beside code that it runs.
constexpr size_t kSlotBytes = (kBlockInstructions * kMostSlots + 512) * sizeof(uint64_t);

constexpr int kMoveFromRegister = 0x89;
constexpr int kMoveToRegister = 0x8B;

// REX.W, for a register in ModRM's reg field.
int WidePrefix(uint8_t number) { return 0x48 | (number & 8) >> 1; }

}  // namespace

Translator::Translator(std::span<uint8_t> room, void (*leave)())
    : slots_(reinterpret_cast<uint64_t*>(room.data())),
      next_(room.data() + kSlotBytes),
      end_(room.data() + room.size()),
      leave_(leave) {}

void Translator::Translate(uint64_t address, Block& block) {
  block.copy = next_;
  block.end = address;
  used_slots_ = 1;
  for (size_t count = 0; count < kBlockInstructions; ++count, address = block.end) {
    Check(end_ - next_ > kMostCodeBytes);
    const std::optional<Instruction> instruction = Decode(Pointer<uint8_t>(address));
    if (!instruction) break;
    block.end += instruction->length;
    AddProbes(address, *instruction, block);
    if (instruction->flow != Flow::kNext) break;
    Copy(Pointer<uint8_t>(address), *instruction);
    // A divisor in memory is read after the block, so nothing may overwrite it.
    if (instruction->use == Use::kDivision) break;
  }
  Emit({0xFF, 0x25, 0, 0, 0, 0});  // jmp [rip]
  EmitNumber(reinterpret_cast<uint64_t>(leave_), 8);
}

uint64_t Translator::Read(const Reading& reading) const {
  uint64_t value = slots_[reading.base] + slots_[reading.index] * reading.scale + reading.constant;
  if (reading.is_pointer) std::memcpy(&value, Pointer<void>(value), reading.bytes);
  return value & UINT64_MAX >> (64 - 8 * reading.bytes);
}

void Translator::AddProbes(uint64_t address, const Instruction& instruction, Block& block) {
  const auto add = [&](Event::Kind kind, Reading value) {
    block.probes.push_back({{address, kind}, value});
  };
  const auto add_register = [&](Event::Kind kind, uint8_t number, uint8_t bytes = 8) {
    add(kind, {.base = SaveRegister(number), .bytes = bytes});
  };
  const auto add_vector = [&](Event::Kind kind, uint8_t number) {
    uint16_t slot = SaveVector(number, instruction.vector_bytes);
    for (int i = 0; i < instruction.vector_bytes / 8; ++i) add(kind, {.base = slot++});
  };
  add(Event::kRun, {});

  Reading operand;
  const std::optional<MemoryOperand>& memory = instruction.memory;
  if (memory && instruction.use != Use::kNoAccess) {
    operand.constant = memory->displacement + (memory->is_relative ? block.end : 0);
    operand.scale = memory->scale;
    if (memory->base) operand.base = SaveRegister(*memory->base);
    if (memory->index && instruction.use != Use::kGather) {
      operand.index = SaveRegister(*memory->index);
    }
    add(Event::kAddress, operand);
    if (instruction.mask) add(Event::kMask, {.base = SaveMask(instruction.mask)});
    operand.is_pointer = true;
  }

  switch (instruction.use) {
    case Use::kPlain:
    case Use::kNoAccess:
      break;
    case Use::kStack:
      add_register(Event::kAddress, kRsp);
      break;
    case Use::kFrame:
      add_register(Event::kAddress, kRbp);
      break;
    case Use::kCopyString:
      add_register(Event::kAddress, kRsi);
      [[fallthrough]];
    case Use::kFillString:
      add_register(Event::kAddress, kRdi);
      if (instruction.repeats) add_register(Event::kMask, kRcx);
      break;
    case Use::kDivision:
      add_register(Event::kDivision, kRax, std::max<uint8_t>(instruction.operand_bytes, 2));
      if (instruction.operand_bytes > 1) {
        add_register(Event::kDivision, kRdx, instruction.operand_bytes);
      }
      if (!memory) operand.base = SaveRegister(instruction.rm);
      operand.bytes = instruction.operand_bytes;
      add(Event::kDivision, operand);
      break;
    case Use::kGather:
      add_vector(Event::kAddress, *memory->index);
      if (instruction.mask) break;
      [[fallthrough]];
    case Use::kMaskedMove:
      add_vector(Event::kMask, instruction.second_source);
      break;
  }
  if (instruction.flow != Flow::kNext) AddExit(instruction, operand, block);
}

void Translator::AddExit(const Instruction& instruction, const Reading& operand, Block& block) {
  block.flow = instruction.flow;
  if (instruction.distance) {
    block.target = {.constant = block.end + *instruction.distance};
  } else if (instruction.flow == Flow::kReturn) {
    block.target = {.base = SaveRegister(kRsp), .is_pointer = true};
  } else {
    block.target = instruction.memory ? operand : Reading{.base = SaveRegister(instruction.rm)};
  }
  if (instruction.flow == Flow::kBranch) {
    const uint16_t slot = EmitStore({0x0F, 0x90 | instruction.condition}, 0);  // setcc
    block.is_taken = {.base = slot, .bytes = 1};
  }
}

void Translator::Copy(const uint8_t* code, const Instruction& instruction) {
  if (!instruction.memory || !instruction.memory->is_relative) {
    next_ = std::copy_n(code, instruction.length, next_);
    return;
  }
  // The copy may lie too far away for 32 bits. A register that the instruction does not use stands
  // in for the instruction pointer.
  uint8_t low = kRbp;
  while (low == (instruction.reg & 7) || low == (instruction.second_source & 7)) ++low;
  const uint8_t spare = low | (instruction.rm & 8);
  const uint16_t slot = SaveRegister(spare);
  Emit({0x48 | spare >> 3, 0xB8 | low});  // mov spare, imm64
  EmitNumber(reinterpret_cast<uint64_t>(code + instruction.length), 8);
  uint8_t& modrm = next_[instruction.modrm_offset];
  next_ = std::copy_n(code, instruction.length, next_);
  modrm = 0x80 | (modrm & 0x38) | low;  // [spare + disp32]
  EmitOnSlot({WidePrefix(spare), kMoveToRegister}, spare, slot);
}

uint16_t Translator::SaveRegister(uint8_t number) {
  return EmitStore({WidePrefix(number), kMoveFromRegister}, number);
}

uint16_t Translator::SaveMask(uint8_t number) {
  return EmitStore({0xC4, 0xE1, 0xF8, 0x91}, number);  // kmovq
}

uint16_t Translator::SaveVector(uint8_t number, size_t bytes) {
  const int below_8 = ~number << 4 & 0x80;
  if (number < 16 && bytes <= 32) return EmitStore({0xC5, below_8 | 0x7E, 0x7F}, number, 4);
  return EmitStore({0x62, below_8 | 0x61 | (~number & 16), 0xFE, 0x48, 0x7F}, number,
                   8);  // vmovdqu
}

uint16_t Translator::EmitStore(std::initializer_list<int> opcode, uint8_t reg, size_t words) {
  const uint16_t slot = used_slots_;
  used_slots_ += words;
  EmitOnSlot(opcode, reg, slot);
  return slot;
}

void Translator::EmitOnSlot(std::initializer_list<int> opcode, uint8_t reg, uint16_t slot) {
  Emit(opcode);
  Emit({(reg & 7) << 3 | 5});  // [rip + disp32]
  EmitNumber(reinterpret_cast<uint8_t*>(slots_ + slot) - (next_ + 4), 4);
}

void Translator::Emit(std::initializer_list<int> bytes) {
  for (const int byte : bytes) *next_++ = static_cast<uint8_t>(byte);
}

void Translator::EmitNumber(uint64_t number, size_t bytes) {
  std::memcpy(next_, &number, bytes);
  next_ += bytes;
}

}  // namespace sordino::verify
