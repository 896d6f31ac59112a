// The end of runtime.cpp: what SIMT code calls, and the hooks through which the rest of the runtime finds threads.
#pragma once

#include "trial.h"

namespace ututil::simt {
namespace {

// What the machine replies to Simt.Begin.
struct Grid {
    uint32_t block[3], blocks[3];
};

// Ends the core if no thread is running. `frame` is that of a function of this file.
uint32_t stack_in_thread(Frame frame) {
    uint32_t stack = stack_of(0, frame);
    if (!team) tell(stack, "Simt.Misuse", "outside", 0);
    return stack;
}

Meeting& come_to_meeting(uint32_t stack, uint64_t value, uint32_t needed) {
    team->running->value = value, team->running->needed = needed;
    return wait(AT_MEETING, stack), team->meeting;
}

// Out of line, so that its threads take no room on the stack of a kernel that has none.
__attribute__((noinline)) void run_team(dim3 shape, void (*body)(void*), void* context, List<uint64_t> words, uint32_t stack) {
    if (team) tell(stack, "Simt.Misuse", "nested", 0);
    if (!log && !(log = reserve<Log>(1))) tell(stack, "Refused", "SIMT on a system that cannot reserve 400 MiB of addresses");
    log->batch.running = -1, log->batch.trial = trial;
    // Only pointers into UB matter, and leaving out the rest lets the machine prepare this call once.
    uint64_t offsets[128];
    int given = 0;
    for (int index = 0; index < words.count; index++) {
        if (uint64_t offset = words.items[index] - reinterpret_cast<uint64_t>(core->ub); offset < UB_REACH) offsets[given++] = offset;
    }
    tell(stack, "Simt.Begin", reinterpret_cast<uint64_t>(log), shape.x, shape.y, shape.z, list(offsets, given));
    Grid grid;
    move(&grid, ututil_reply, sizeof grid);

    Thread threads[MOST_THREADS];
    Team self;
    self.body = body, self.context = context, self.threads = threads, self.running = nullptr, self.stack = stack;
    self.position = {{}, shape, {grid.block[0], grid.block[1], grid.block[2]}, {grid.blocks[0], grid.blocks[1], grid.blocks[2]}};
    self.count = shape.x * shape.y * shape.z, self.bound = 0, self.has_diverged = self.is_trial = self.is_indivisible = false;
    self.absent_lane = self.most_accesses = UINT64_MAX, self.accesses = log->stores = 0;

    // A thread that dies has logged the access that killed it, which tells more than the signal does.
    sigjmp_buf exit;
    const void* outermost = core->outermost;
    move(exit, core->exit, sizeof exit);
    int outcome = sigsetjmp(core->exit, 1);
    if (outcome == 0) {
        team = &self;
        run_threads(), flush();
        tell(stack, "Simt.End");
    }
    move(core->exit, exit, sizeof exit);
    self.running = nullptr, core->outermost = outermost;
    if (outcome > 0 && !interrupted) log->unsettled = nullptr, flush();
    team = nullptr;
    if (outcome) siglongjmp(core->exit, outcome);
}

}  // namespace

void launch(dim3 threads, void (*body)(void*), void* context, const uint64_t* pointers, int count, Site site) {
    run_team(threads, body, context, list(pointers, count), stack_of(place_of(site), THIS_FRAME));
}

bool enter_with_threads(void** arguments) {
    uint64_t shape = team ? 0 : tell(0, "Simt.Shape");  // x, y and z in 16 bits each
    auto body = [](void* context) { ututil_call_entry(static_cast<void**>(context)); };
    if (shape) run_team({uint16_t(shape), uint16_t(shape >> 16), uint16_t(shape >> 32)}, body, arguments, {nullptr, 0}, 0);
    return shape;
}

void bounded_by(uint32_t threads, bool is_entry) {
    if (!team) tell(stack_of(0, THIS_FRAME), "Simt.Misuse", is_entry ? "no threads" : "outside", 0);
    if (team->bound) return;
    team->bound = threads;
    if (team->count > threads || threads > MOST_THREADS) tell(stack_of(0, THIS_FRAME), "Simt.Misuse", "bound", threads);
}

void barrier() { wait(AT_BARRIER, stack_in_thread(THIS_FRAME)); }
void fence(Kind kind) { note(0, stack_in_thread(THIS_FRAME), 0, kind, position.index); }
void misuse(const char* what, int64_t value) { tell(stack_in_thread(THIS_FRAME), "Simt.Misuse", what, value); }
uint64_t absent_lane() { return note(0, stack_in_thread(THIS_FRAME), 0, ABSENT_LANE, position.index), team->absent_lane; }

const Meeting& meet(uint64_t value, uint32_t needed) { return come_to_meeting(stack_in_thread(THIS_FRAME), value, needed); }

uint32_t ballot(bool holds, uint32_t needed) {
    const Meeting& met = come_to_meeting(stack_in_thread(THIS_FRAME), holds, needed);
    uint32_t votes = 0;
    for (uint32_t left = met.active; left; left &= left - 1) votes |= met.values[__builtin_ctz(left)] << __builtin_ctz(left);
    return votes;
}

// Neighbours first, then pairs of them, as on the chip: floating sums depend on the order. The first lane does it all.
uint64_t reduce_words(uint64_t value, uint64_t (*combine)(uint64_t, uint64_t)) {
    Meeting& met = come_to_meeting(stack_in_thread(THIS_FRAME), value, 0);
    team->is_indivisible = true;
    for (uint32_t step = 1; met.active & (met.active - 1); step *= 2) {
        for (uint32_t at = 0; at < WARP; at += 2 * step) {
            if (!(met.active >> (at + step) & 1)) continue;
            met.values[at] = met.active >> at & 1 ? combine(met.values[at], met.values[at + step]) : met.values[at + step];
            met.active = (met.active | 1u << at) & ~(1u << (at + step));
        }
    }
    team->is_indivisible = false;
    return met.values[__builtin_ctz(met.active)];
}

void begin_atomic(const volatile void* address, uint32_t size, Kind kind) {
    uint32_t stack = stack_in_thread(THIS_FRAME);
    stop_if_interrupted(stack);
    if (is_shared(const_cast<const void*>(address))) access(address, stack, size, kind);
    else tell(stack, "Simt.Misuse", "atomic", 0);
    team->is_indivisible = true;
}
void end_atomic() { team->is_indivisible = false; }

void copy_unseen(volatile void* to, const volatile void* from, uint32_t size) { move(const_cast<void*>(to), const_cast<const void*>(from), size); }

}  // namespace ututil::simt

namespace {

inline bool has_threads() { return ututil::simt::team; }

inline void record_for_thread(const void* pointer, uint32_t stack, uint32_t size, bool written) {
    ututil::simt::access(pointer, stack, size, written ? ututil::simt::STORE : ututil::simt::LOAD);
}

inline bool call_for_thread(int length) {
    using namespace ututil::simt;
    if (!team->running) return false;
    const char* name = reinterpret_cast<const char*>(ututil_message[1]);
    if (!__builtin_strcmp(name, "GetBlockIdx")) return ututil_reply[0] = position.block.x, true;  // each thread may ask
    if (!__builtin_strcmp(name, "GetSystemCycle")) return ututil_reply[0] = ++team->accesses, true;
    if (team->is_trial && __builtin_strstr(name, "Ub")) _exit(0);  // a variable that the real run never came to
    if (!team->is_trial) team->message_words = length, wait(CALLING, 0);
    return true;
}

inline void record_volatile(const void* pointer, const Frame& frame, uint32_t size, bool written) {
    using namespace ututil::simt;
    if (!team || !is_shared(pointer)) return record_raw(pointer, frame, size, written);
    uint32_t stack = stack_of(0, frame);
    stop_if_interrupted(stack);
    // Code that relies on a warp's lanes running in step makes its UB volatile.
    if (reinterpret_cast<uint64_t>(pointer) - reinterpret_cast<uint64_t>(core->ub) < UB_REACH) wait(AT_LOOP_END, stack);
    access(pointer, stack, size, written ? VOLATILE_STORE : VOLATILE_LOAD);
}

}  // namespace

#define VOLATILE_HOOKS(size)                                                                             \
    void __tsan_volatile_read##size(void* at) { record_volatile(at, THIS_FRAME, size, false); }           \
    void __tsan_volatile_write##size(void* at) { record_volatile(at, THIS_FRAME, size, true); }           \
    void __tsan_unaligned_volatile_read##size(void* at) { record_volatile(at, THIS_FRAME, size, false); } \
    void __tsan_unaligned_volatile_write##size(void* at) { record_volatile(at, THIS_FRAME, size, true); }

extern "C" {
VOLATILE_HOOKS(1) VOLATILE_HOOKS(2) VOLATILE_HOOKS(4) VOLATILE_HOOKS(8) VOLATILE_HOOKS(16)

// The log shows what is misaligned for a word. Only the compiler knows that a type needs more.
void __ubsan_handle_type_mismatch_v1(Undefined* where, const void* pointer) {
    uint32_t alignment = 1u << *reinterpret_cast<const uint8_t*>(&where->second_type);
    if (!has_threads() || !is_shared(pointer) || alignment <= 4 || !begin_report(where, THIS_FRAME, "Simt.Misaligned")) return;
    ututil::encode(static_cast<const char*>(where->type->name)), ututil::encode(alignment);
    ututil::send();
}
void __ubsan_handle_alignment_assumption() {}

// Called for each basic block of a kernel whose lanes work together. A step backwards ends a round of a loop.
void __sanitizer_cov_trace_pc() {
    using namespace ututil::simt;
    if (!team || !team->running || team->is_indivisible) return;
    Thread& self = *team->running;
    Progress now = {THIS_FRAME.outer, THIS_FRAME.outer->return_address, THIS_FRAME.return_address};
    while (self.depth && self.progress[self.depth - 1].frame < now.frame) self.depth--;
    if (!self.depth || self.progress[self.depth - 1].frame != now.frame) {
        if (self.depth < MOST_DEPTH) self.progress[self.depth++] = now;
        return;
    }
    Progress before = self.progress[self.depth - 1];
    self.progress[self.depth - 1] = now;
    if (before.caller == now.caller && now.address <= before.address) wait(AT_LOOP_END, stack_of(0, {THIS_FRAME.outer, before.address}));
}
}
