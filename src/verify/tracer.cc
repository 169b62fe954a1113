#include "verify/tracer.h"

#include <sys/mman.h>
#include <xmmintrin.h>

#include <array>
#include <cerrno>
#include <cstddef>
#include <unordered_map>

#include "base/memory.h"
#include "verify/translator.h"

namespace sordino::verify {
namespace {

// The traced code's registers, between blocks.
struct Guest {
  std::array<uint64_t, 16> registers;
  uint64_t flags;
  uint64_t host_stack;
  const uint8_t* code;
  alignas(64) std::array<uint32_t, 1024> vectors;  // In XSAVE's layout.
};
static_assert(offsetof(Guest, flags) == 128 && offsetof(Guest, vectors) == 192);
constexpr size_t kMxcsrWord = 6;

[[gnu::used]] Guest guest asm("sordino_guest");

}  // namespace

// EnterGuest goes to guest.code, and returns when that jumps to LeaveGuest.
void EnterGuest() asm("sordino_enter_guest");
void LeaveGuest() asm("sordino_leave_guest");
asm(R"(
  .pushsection .text
  .macro each_guest_register action
    .set place, 0
    .irp name, rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
      \action %\name, sordino_guest+place(%rip)
      .set place, place + 8
    .endr
  .endm
  .macro load_from register, place
    mov \place, \register
  .endm
  .macro on_guest_vectors action
    mov $0xE6, %eax  # SSE, AVX and AVX-512, as far as the CPU has them.
    xor %edx, %edx
    \action sordino_guest+192(%rip)
  .endm

sordino_enter_guest:
  .irp name, rbx, rbp, r12, r13, r14, r15
    push %\name
  .endr
  mov %rsp, sordino_guest+136(%rip)
  on_guest_vectors xrstor
  push sordino_guest+128(%rip)
  popfq
  each_guest_register load_from
  jmp *sordino_guest+144(%rip)

sordino_leave_guest:
  each_guest_register mov
  mov sordino_guest+136(%rip), %rsp
  pushfq
  pop sordino_guest+128(%rip)
  cld
  on_guest_vectors xsave
  .irp name, r15, r14, r13, r12, rbp, rbx
    pop %\name
  .endr
  ret
  .popsection
)");

namespace {

using Flow = Instruction::Flow;

constexpr size_t kCodeBytes = size_t{64} << 20;
constexpr size_t kBlockBytes = size_t{256} << 20;
constexpr size_t kStackBytes = size_t{8} << 20;
constexpr size_t kEventsAtOnce = 4096;
// The traced function returns to here.
constexpr uint64_t kNowhere = 0;

void Call(const std::function<void()>* action) noexcept { (*action)(); }

void Push(uint64_t value) { *Pointer<uint64_t>(guest.registers[kRsp] -= 8) = value; }

// Does the block's last instruction, and gives the address of the next.
uint64_t Follow(const Block& block, const Translator& translator) {
  if (block.flow == Flow::kNext) return block.end;
  if (block.flow == Flow::kBranch && !translator.Read(block.is_taken)) return block.end;
  const uint64_t target = translator.Read(block.target);
  if (block.flow == Flow::kCall) Push(block.end);
  if (block.flow == Flow::kReturn) guest.registers[kRsp] += 8;
  return target;
}

}  // namespace

Event Trace(const std::function<void()>& action, const EventSink& sink) {
  const Mapping code(kCodeBytes), block_room(kBlockBytes), stack(kStackBytes);
  if (mprotect(code.As<void>(), kCodeBytes, PROT_READ | PROT_WRITE | PROT_EXEC) != 0) {
    return {0, Event::kNotPermitted, static_cast<uint64_t>(errno)};
  }
  Translator translator({code.As<uint8_t>(), kCodeBytes}, LeaveGuest);
  std::pmr::monotonic_buffer_resource memory(block_room.As<void>(), kBlockBytes,
                                             std::pmr::null_memory_resource());
  std::pmr::unordered_map<uint64_t, Block> blocks(&memory);
  std::pmr::vector<Event> events(&memory);

  guest = {};
  guest.vectors[kMxcsrWord] = _mm_getcsr();
  guest.registers[kRsp] = reinterpret_cast<uint64_t>(stack.As<uint8_t>() + kStackBytes);
  guest.registers[kRdi] = reinterpret_cast<uint64_t>(&action);
  Push(kNowhere);

  auto address = reinterpret_cast<uint64_t>(&Call);
  while (address != kNowhere) {
    const auto [entry, is_new] = blocks.try_emplace(address, &memory);
    Block& block = entry->second;
    if (is_new) translator.Translate(address, block);
    if (block.probes.empty()) break;

    guest.code = block.copy;
    EnterGuest();
    for (const Block::Probe& probe : block.probes) {
      events.emplace_back(probe.event).value = translator.Read(probe.value);
    }
    address = Follow(block, translator);
    if (events.size() >= kEventsAtOnce) {
      sink(events);
      events.clear();
    }
  }
  sink(events);
  return {address, address == kNowhere ? Event::kFinished : Event::kUnknownInstruction};
}

}  // namespace sordino::verify
