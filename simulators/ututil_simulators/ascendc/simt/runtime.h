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

// Runs a core's threads until they end, or park them if they wait for its scalar code.
void give_turn(Team* self, bool may_park) {
    // A thread that dies has logged the access that killed it, which tells more than the signal does.
    sigjmp_buf exit;
    const void* outermost = core->outermost;
    move(exit, core->exit, sizeof exit);
    int outcome = sigsetjmp(core->exit, 1);
    if (outcome == 0) {
        bool was_parked = core->parked;
        team = self, core->parked = nullptr, log->batch.running = -1;
        if (was_parked) log->stores = MOST_STORES + 1;  // what happened meanwhile cannot be undone for a trial
        // The scalar code may have passed on what any of them has done.
        if (self->has_news) note(0, self->stack, 0, BARRIER, 0), tell(self->stack, "Simt.Resume");
        bool has_ended = run_threads(may_park);
        flush();
        if (has_ended && self->divided_at) tell(self->divided_at, "Simt.DividedByZero", self->divider);
        if (has_ended) tell(self->stack, "Simt.End"), self->next_idle = idle_teams, idle_teams = self;
        else core->parked = self, self->idle_loads = 0;
    }
    move(core->exit, exit, sizeof exit);
    self->running = nullptr, core->outermost = outermost;
    if (outcome > 0 && !interrupted) log->unsettled = nullptr, flush();
    team = nullptr;
    if (outcome) siglongjmp(core->exit, outcome);
}

// Whether a word of the message names the vector pipe, as PIPE_V, PIPE_ALL and V_MTE3 do.
bool names_vector_pipe(int word) {
    if (ututil_message[word] != ENUM) return false;
    const char* name = reinterpret_cast<const char*>(ututil_message[word + 1]);
    for (uint64_t skipped = 0; skipped < ututil_message[word + 2] && *name; name++) skipped += *name == ',';
    for (; *name && *name != ','; name++) {
        if (*name == 'V' || *name == 'A') return true;
    }
    return false;
}

// Whether the chip could finish the call in the message while the vector pipe is busy.
bool overtakes_threads() {
    const char* name = reinterpret_cast<const char*>(ututil_message[1]);
    auto starts = [name](const char* start) { return __builtin_strstr(name, start) == name; };
    if (starts("set_flag") || starts("wait_flag")) return !names_vector_pipe(2) && !names_vector_pipe(5);
    if (starts("SetFlag") || starts("WaitFlag") || starts("PipeBarrier")) return !names_vector_pipe(2);
    for (int word = 2; starts("DataCopy") && word + 3 < words; word++) {
        if (ututil_message[word] == GLOBAL && is_shared(reinterpret_cast<void*>(ututil_message[word + 3]))) return true;
    }
    return starts("GetBlock") || starts("GetSystemCycle") || starts("StaticUb") || starts("DynamicUb") || starts("DataSyncBarrier") ||
           starts("DataCacheClean") || starts("TBuf.Get") || starts("TPipe.FetchEventID") || starts("printf");
}

void run_team(dim3 shape, void (*body)(void*), void* context, List<uint64_t> words, uint32_t stack) {
    if (core->parked) finish_threads();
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

    if (!idle_teams) {
        if (!(idle_teams = reserve<Team>(1))) tell(stack, "Refused", "a launch of more threads than the system has memory for");
        idle_teams->next_made = made_teams, made_teams = idle_teams;
    }
    Team& self = *idle_teams;
    idle_teams = self.next_idle;
    self.body = body, self.context = context, self.running = nullptr, self.stack = stack;
    self.position = {{}, shape, {grid.block[0], grid.block[1], grid.block[2]}, {grid.blocks[0], grid.blocks[1], grid.blocks[2]}};
    self.count = shape.x * shape.y * shape.z, self.bound = 0, self.has_diverged = self.is_trial = self.is_indivisible = self.sees_loops = false;
    self.absent_lane = self.most_accesses = UINT64_MAX, self.accesses = log->stores = 0;
    team = &self, prepare_threads();
    give_turn(&self, stack != 0);  // a whole SIMT kernel has no scalar code
}

}  // namespace

void launch(dim3 threads, void (*body)(void*), void* context, const uint64_t* pointers, int count, Site site) {
    run_team(threads, body, context, list(pointers, count), stack_of(place_of(site), THIS_FRAME));
}

bool enter_with_threads(void** arguments) {
    uint64_t shape = team ? 0 : tell(0, "Simt.Shape");  // x, y and z in 16 bits each
    auto body = [](void* context) { ututil_call_entry(static_cast<void**>(context)); };
    if (shape) run_team({uint16_t(shape), uint16_t(shape >> 16), uint16_t(shape >> 32)}, body, arguments, {nullptr, 0}, 0);
    // Shipped operators read blockIdx in their scalar code too.
    if (!shape && !team) {
        core->block = tell(0, "GetBlockIdx");
        uint32_t blocks = tell(0, "GetBlockNum");
        core->blocks = blocks * tell(0, "GetSubBlockNum");
        restore_block_index();
    }
    return shape;
}

void bounded_by(uint32_t threads, bool is_entry) {
    if (!team) tell(stack_of(0, THIS_FRAME), "Simt.Misuse", is_entry ? "no threads" : "outside", 0);
    if (team->bound) return;
    team->bound = threads;
    if (team->count > threads || threads > MOST_THREADS) tell(stack_of(0, THIS_FRAME), "Simt.Misuse", "bound", threads);
}

bool in_thread() { return team; }
void barrier() { wait(AT_BARRIER, stack_in_thread(THIS_FRAME)); }
// One lane often sets the flag for all, so the others must have come this far.
void fence(Kind kind) {
    uint32_t stack = stack_in_thread(THIS_FRAME);
    note(0, stack, 0, kind, position.index), wait(AT_JOIN, stack);
}
void bypass_cache(bool on) {
    if (team) team->running->bypasses_cache = on;
}
void refresh_cache(const volatile void* address) {
    if (team) note(reinterpret_cast<uint64_t>(address), stack_of(0, THIS_FRAME), 0, REFRESH, position.index);
}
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

void begin_atomic(const volatile void* address, uint32_t size, Kind kind, bool swaps) {
    uint32_t stack = stack_in_thread(THIS_FRAME);
    stop_if_interrupted(stack);
    if (swaps && team->sees_loops) wait(AT_JOIN, stack);
    if (is_shared(const_cast<const void*>(address))) access(address, stack, size, kind);
    else tell(stack, "Simt.Misuse", "atomic", 0);
    team->is_indivisible = true, team->running->stack = stack;
}
// All lanes try for a lock before the one that got it goes on.
void end_atomic(const volatile void* address, bool swaps, bool has_changed) {
    team->is_indivisible = false, team->advanced |= has_changed;
    if (!swaps || !team->sees_loops) return;
    Thread& self = *team->running;
    self.refused = 0, (has_changed ? self.taken : self.refused) = reinterpret_cast<uint64_t>(address);
    wait(AT_JOIN, self.stack);
}

void copy_unseen(volatile void* to, const volatile void* from, uint32_t size) { move(const_cast<void*>(to), const_cast<const void*>(from), size); }

}  // namespace ututil::simt

namespace {

inline bool has_threads() { return ututil::simt::team; }

inline void record_for_thread(const void* pointer, uint32_t stack, uint32_t size, bool written) {
    using namespace ututil::simt;
    access(pointer, stack, size, written ? STORE : team->running->bypasses_cache ? VOLATILE_LOAD : LOAD);
}

// A thread's integer division by zero does not trap on the chip, and gives all ones. So it is stepped over.
bool goes_on_after_division(void* context) {
#if defined(__linux__) && defined(__x86_64__)
    using namespace ututil::simt;
    greg_t* registers = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
    const uint8_t* code = reinterpret_cast<const uint8_t*>(registers[REG_RIP]);
    while (*code == 0x66 || (*code & 0xF0) == 0x40) code++;  // prefixes for the size
    if (!team->running || (*code & 0xFE) != 0xF6) return false;
    int mode = code[1] >> 6, base = code[1] & 7, has_index = mode != 3 && base == 4;
    bool is_far = mode == 2 || (mode == 0 && (has_index ? code[2] & 7 : base) == 5);
    if (!team->divided_at) team->divided_at = stack_of_crash(context), team->divider = position.index;
    registers[REG_RIP] = reinterpret_cast<greg_t>(code + 2 + has_index + (is_far ? 4 : mode == 1));
    registers[REG_RAX] = -1;
    if (*code == 0xF7) registers[REG_RDX] = -1;
    return true;
#else
    return false;
#endif
}

void restore_block_index() {
    ututil::simt::position.block = {core->block, 0, 0}, ututil::simt::position.blocks = {core->blocks, 1, 1};
}

void finish_threads() {
    auto* parked = static_cast<ututil::simt::Team*>(core->parked);
    parked->fruitless = 0, ututil::simt::give_turn(parked, false);
}

// Scalar code that keeps loading the same few addresses is waiting for the threads.
void share_time_at_access(const void* pointer, bool written) {
    using namespace ututil::simt;
    Team* parked = static_cast<Team*>(core->parked);
    bool seen = false;
    for (const void* earlier : parked->recent) seen |= earlier == pointer;
    if (!seen && !written) parked->recent[parked->loads++ % (sizeof parked->recent / sizeof pointer)] = pointer;
    if (!seen || written) parked->fruitless = 0, parked->has_news |= written;
    if (!written && ++parked->idle_loads > IDLE_LOADS) give_turn(parked, true);
}

void share_time_at_call() {
    using namespace ututil::simt;
    static_cast<Team*>(core->parked)->fruitless = 0;
    if (overtakes_threads()) return;
    uint64_t message[MESSAGE_WORDS];
    int length = words, pointer = address_word;
    move(message, ututil_message, 8 * length);
    finish_threads();
    move(ututil_message, message, 8 * (words = length)), address_word = pointer;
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
    bool in_step = reinterpret_cast<uint64_t>(pointer) - reinterpret_cast<uint64_t>(core->ub) < UB_REACH;
    access(pointer, stack, size, written ? VOLATILE_STORE : VOLATILE_LOAD, in_step);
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
    team->sees_loops = true;
    Progress now = {THIS_FRAME.outer, THIS_FRAME.outer->return_address, THIS_FRAME.return_address};
    while (self.depth && self.progress[self.depth - 1].frame < now.frame) self.depth--;
    if (!self.depth || self.progress[self.depth - 1].frame != now.frame) {
        if (self.depth < MOST_DEPTH) self.progress[self.depth++] = now;
        return;
    }
    Progress before = self.progress[self.depth - 1];
    self.progress[self.depth - 1] = now;
    if (before.caller == now.caller && now.address <= before.address) wait(AT_JOIN, stack_of(0, {THIS_FRAME.outer, before.address}));
}
}
