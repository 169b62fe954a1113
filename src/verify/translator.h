// Copies straight runs of machine code, with stores between the instructions that save the
// registers which their addresses are made of. The stores change no register and no flag.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory_resource>
#include <span>
#include <vector>

#include "verify/event.h"
#include "verify/instruction.h"

namespace sordino::verify {

// A number that is known once a block has run: slots[base] + slots[index] * scale + constant.
struct Reading {
  uint64_t constant = 0;
  uint16_t base = 0;  // Slot zero holds zero.
  uint16_t index = 0;
  uint8_t scale = 1;
  uint8_t bytes = 8;        // Only so many low bytes count.
  bool is_pointer = false;  // The number is what that sum points to.
};

// Instructions up to the first that jumps. The copy leaves that one to its caller.
struct Block {
  struct Probe {
    Event event;
    Reading value;
  };

  explicit Block(std::pmr::memory_resource* memory) : probes(memory) {}

  const uint8_t* copy = nullptr;
  std::pmr::vector<Probe> probes;  // Empty if the first instruction is unknown.
  uint64_t end = 0;
  Instruction::Flow flow = Instruction::Flow::kNext;
  Reading target;
  Reading is_taken;
};

// Never calls malloc, since the code that it copies may be inside it.
class Translator {
 public:
  // `room` is writable and executable. Each copy ends by jumping to `leave`.
  Translator(std::span<uint8_t> room, void (*leave)());

  void Translate(uint64_t address, Block& block);

  // For the block that ran last.
  uint64_t Read(const Reading& reading) const;

 private:
  void AddProbes(uint64_t address, const Instruction& instruction, Block& block);
  void AddExit(const Instruction& instruction, const Reading& operand, Block& block);
  void Copy(const uint8_t* code, const Instruction& instruction);

  // Each emits a store, and gives its first slot.
  uint16_t SaveRegister(uint8_t number);
  uint16_t SaveMask(uint8_t number);
  uint16_t SaveVector(uint8_t number, size_t bytes);
  uint16_t EmitStore(std::initializer_list<int> opcode, uint8_t reg, size_t words = 1);

  void EmitOnSlot(std::initializer_list<int> opcode, uint8_t reg, uint16_t slot);
  void Emit(std::initializer_list<int> bytes);
  void EmitNumber(uint64_t number, size_t bytes);

  uint64_t* slots_;
  uint16_t used_slots_ = 0;
  uint8_t* next_;
  uint8_t* end_;
  void (*leave_)();
};

// The memory at an address of a trace.
template <typename T>
T* Pointer(uint64_t address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace sordino::verify
