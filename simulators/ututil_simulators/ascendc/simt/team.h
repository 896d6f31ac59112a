// Runs the threads of one block, one at a time, each until it ends or must wait.
//
// On the chip, lanes that took different paths meet again where the paths join. Here the lanes that stand
// earliest in the code go first, and a lane waits at the end of each round of a loop, which has the same effect.
#pragma once

#include "fibers.h"

namespace ututil::simt {

Position position;

namespace {

constexpr uint32_t BUSY_LOADS = 32, IDLE_LOADS = 64, PATIENT_ROUNDS = 8, MOST_FRUITLESS_ROUNDS = 20000, MOST_DEPTH = 16;

constexpr uint64_t UB_REACH = 1 << 20;  // nothing else lies this near to the start of UB

// At AT_JOIN a lane only lets earlier ones catch up. AT_STEP does the same before a volatile access, and is logged.
enum State : uint8_t { READY, AT_MEETING, AT_JOIN, AT_STEP, POLLING, AT_BARRIER, CALLING, DONE };

// The basic block that a function in progress entered last.
struct Progress {
    const void* frame;
    uint64_t caller, address;
};

struct Thread {
    Fiber* fiber;
    State state;
    uint32_t stack;   // where it waits
    uint32_t needed;  // the lanes that it expects there
    uint64_t value;   // what it brings
    uint32_t loads, repeats, depth;
    uint64_t recent[8];  // the addresses of its last loads
    uint64_t taken, refused;  // the address of its last swap, if that changed the value or if it did not
    bool bypasses_cache;
    Progress progress[MOST_DEPTH];
};

struct Team {
    void (*body)(void*);
    void* context;
    Position position;
    uint32_t count, bound, stack;
    uint32_t fruitless;   // rounds in which no thread got anywhere
    // Of the scalar code, while the threads are parked: loads since their last turn, and the latest addresses.
    uint32_t idle_loads, loads;
    const void* recent[64];
    bool has_news;        // the scalar code has stored something since they first were
    uint32_t divided_at, divider;  // the stack and the thread of its first division by zero
    Team *next_idle, *next_made;
    Thread* running;
    Meeting meeting;
    jmp_buf scheduler;
    int message_words;
    bool advanced, polls_gm, polls_ub, has_diverged, is_trial;
    bool sees_loops;      // the kernel reports its basic blocks
    bool is_indivisible;  // the running thread is inside an atomic operation or a reduction, and must not wait
    uint64_t absent_lane, accesses, most_accesses;
    Thread threads[MOST_THREADS];
};
Team* team;  // of the core that is running, while its threads run
Team *idle_teams, *made_teams;

__attribute__((destructor)) void release_teams() {
    while (Team* each = made_teams) made_teams = each->next_made, munmap(each, sizeof(Team));
}

template <typename... Arguments> uint64_t tell(uint32_t stack, const char* name, const Arguments&... arguments) {
    if (team && team->is_trial) return 0;
    begin_message(stack, name);
    (encode(arguments), ...);
    return *send();
}

inline uint32_t index_of(const Thread& thread) { return &thread - team->threads; }

inline void wait(State state, uint32_t stack) {
    Thread& self = *team->running;
    self.state = state, self.stack = stack;
    switch_context(self.fiber->context, team->scheduler);
}

void flush() {
    if (!log->count) return;
    log->settle(), log->sort_into_batch();
    uint64_t message[MESSAGE_WORDS];  // a thread may be halfway through a printf
    int length = words;
    move(message, ututil_message, 8 * length);
    // The machine knows a stack only as that of a call.
    static bool known[STACK_WORDS];
    for (int index = 0; index < log->batch.groups; index++) {
        uint32_t stack = log->batch.group[index].stack;
        if (!known[stack]) known[stack] = true, tell(stack, "Simt.Place", stack);
    }
    log->count = 0;
    tell(team->stack, "Simt.Batch");
    log->clear();
    move(ututil_message, message, 8 * (words = length));
}

inline Entry* note(uint64_t pointer, uint32_t stack, uint32_t size, Kind kind, uint32_t thread) {
    if (team->is_trial) return nullptr;
    if (log->is_full()) flush();
    return &log->add(pointer, stack, size, kind, thread);
}

// A thread that keeps loading the same few addresses, and stores nothing, may be waiting for another.
__attribute__((noinline)) void watch_for_polling(Thread& self, uint64_t pointer, uint32_t stack) {
    bool seen = false;
    for (uint64_t earlier : self.recent) seen |= earlier == pointer;
    if (!seen) return self.recent[self.loads % 8] = pointer, self.repeats = 0, void(team->advanced = true);
    if (++self.repeats % IDLE_LOADS) return;
    for (uint64_t earlier : self.recent) {
        if (earlier) (earlier - reinterpret_cast<uint64_t>(core->ub) < UB_REACH ? team->polls_ub : team->polls_gm) = true;
    }
    wait(POLLING, stack);
}

// Whether one stack stands before another in the code. They are compared from the outermost call inwards.
bool is_earlier(uint32_t first, uint32_t second) {
    const uint64_t *a = ututil_stacks + first + 2, *b = ututil_stacks + second + 2;
    int64_t i = ututil_stacks[first] - 1, j = ututil_stacks[second] - 1;
    while (i > 0 && j > 0 && a[i] == b[j]) i--, j--;
    return i > 0 && j > 0 ? a[i] < b[j] : i > j;
}

// The lanes of a warp leave a loop together, so one that has got a lock cannot go on while another spins for it.
__attribute__((noinline)) void before_unlocking(Thread& self, uint32_t stack) {
    uint64_t lock = self.taken;
    wait(AT_JOIN, stack), self.taken = 0;
    uint32_t first = index_of(self) / WARP * WARP;
    for (uint32_t index = first; index < first + WARP && index < team->count && !team->has_diverged; index++) {
        const Thread& lane = team->threads[index];
        if (lane.state != POLLING || lane.refused != lock || !is_earlier(lane.stack, stack)) continue;
        team->has_diverged = true;
        tell(stack, "Simt.Place", stack), tell(lane.stack, "Simt.Spins", index, index_of(self), stack);
    }
}

// With `in_step`, the lanes that come this way make the access together.
inline void access(const volatile void* address, uint32_t stack, uint32_t size, Kind kind, bool in_step = false) {
    Thread& self = *team->running;
    uint64_t pointer = reinterpret_cast<uint64_t>(address);
    bool stores = kind == STORE || kind == VOLATILE_STORE, changes = stores || kind >= UPDATE;
    if (pointer == self.taken && changes && kind != COMPARE) before_unlocking(self, stack);
    if (++team->accesses > team->most_accesses) siglongjmp(core->exit, SIGTRAP);
    if (stores) self.loads = 0, team->advanced = true;
    else if (++self.loads > BUSY_LOADS) watch_for_polling(self, pointer, stack);
    if (in_step) wait(AT_STEP, stack);
    if (changes) log->settle();
    Entry* entry = note(pointer, stack, size, kind, position.index);
    if (changes) log->keep_overwritten(pointer, stack, size, position.index), log->unsettled = entry;
}

void run_on_fiber() {
    Fiber* self = team->running->fiber = made_fibers;
    core->outermost = self->outermost = __builtin_frame_address(0);
    while (true) {
        team->body(team->context);
        self->next_idle = idle_fibers, idle_fibers = self;
        team->advanced = true;
        wait(DONE, 0);
    }
}

void resume(Thread& thread) {
    Team* self = team;
    const void* outermost = core->outermost;
    if (!thread.fiber && idle_fibers) thread.fiber = idle_fibers, idle_fibers = idle_fibers->next_idle;
    do {
        uint32_t index = index_of(thread), width = self->position.threads.x, height = self->position.threads.y;
        position.index = log->batch.running = index;
        position.thread = index < width ? dim3(index, 0, 0) : dim3(index % width, index / width % height, index / width / height);
        self->running = &thread;
        bool started = true;
        if (thread.fiber) core->outermost = thread.fiber->outermost, switch_context(self->scheduler, thread.fiber->context);
        else started = start_fiber(self->scheduler, run_on_fiber);
        self->running = nullptr, core->outermost = outermost;
        if (!started) tell(self->stack, "Refused", "a launch of more threads than the system has memory for");
        // The machine needs more stack than a fiber has.
        if (thread.state == CALLING) call_machine(self->message_words);
    } while (thread.state == CALLING);
    log->batch.running = -1;
}

void hold_meeting(Thread* lanes, uint32_t active) {
    team->meeting.active = active;
    for (uint32_t left = active; left; left &= left - 1) {
        Thread& lane = lanes[__builtin_ctz(left)];
        team->meeting.values[__builtin_ctz(left)] = lane.value;
        if (uint32_t missing = lane.needed & ~active; missing && !team->has_diverged) {
            team->has_diverged = true;
            tell(lane.stack, "Simt.Diverged", index_of(lane), index_of(lanes[__builtin_ctz(missing)]), __builtin_popcount(missing), true);
        }
    }
    const Thread& first = lanes[__builtin_ctz(active)];
    note(active, first.stack, 0, MEETING, index_of(first));
}

bool spins_for_its_own_lock(const Thread* lanes, uint32_t count) {
    for (const Thread* holder = lanes; holder < lanes + count; holder++) {
        for (const Thread* lane = lanes; holder->taken && holder->state != POLLING && lane < lanes + count; lane++) {
            if (lane->state == POLLING && lane->refused == holder->taken) return true;
        }
    }
    return false;
}

// Until each lane has ended, stands at a barrier, polls, or waits for one that polls.
void run_warp(Thread* lanes, uint32_t count, bool is_patient) {
    for (uint32_t lane = 0; lane < count; lane++) {
        if (lanes[lane].state == READY || lanes[lane].state == POLLING) resume(lanes[lane]);
    }
    while (true) {
        if (is_patient && team->fruitless >= PATIENT_ROUNDS) is_patient = !spins_for_its_own_lock(lanes, count);
        const Thread* first = nullptr;
        for (const Thread* lane = lanes; lane < lanes + count; lane++) {
            bool counts = (lane->state >= AT_MEETING && lane->state <= AT_STEP) || (lane->state == POLLING && is_patient);
            if (counts && (!first || (lane->stack != first->stack && is_earlier(lane->stack, first->stack)))) first = lane;
        }
        if (!first || first->state == POLLING) return;
        uint32_t active = 0;
        for (uint32_t lane = 0; lane < count; lane++) active |= uint32_t(lanes[lane].state == first->state && lanes[lane].stack == first->stack) << lane;
        if (first->state == AT_MEETING) {
            // A lane may be polling on its way here.
            for (uint32_t lane = 0; lane < count; lane++) {
                if (lanes[lane].state == POLLING && is_earlier(lanes[lane].stack, first->stack)) return;
            }
            hold_meeting(lanes, active);
        }
        for (uint32_t lane = 0; lane < count && first->state == AT_STEP; lane++) {
            if (lanes[lane].state == POLLING && lanes[lane].stack == first->stack) return;  // it joins in the next round
        }
        if (first->state == AT_STEP) note(active, first->stack, 0, STEP, index_of(*first));
        for (; active; active &= active - 1) resume(lanes[__builtin_ctz(active)]);
    }
}

void release_barrier(const Thread& first) {
    uint32_t absent = 0;
    const Thread* example = nullptr;
    for (Thread* thread = team->threads; thread < team->threads + team->count; thread++) {
        if (thread->state != AT_BARRIER || thread->stack != first.stack) absent++, example = example ? example : thread;
    }
    if (absent && !team->has_diverged) {
        team->has_diverged = true;
        if (example->state == AT_BARRIER) tell(example->stack, "Simt.Place", example->stack);
        tell(first.stack, "Simt.Diverged", index_of(first), index_of(*example), absent, false, example->stack);
    }
    note(0, first.stack, 0, BARRIER, 0);
    for (uint32_t index = 0; index < team->count; index++) {
        if (team->threads[index].state == AT_BARRIER) team->threads[index].state = READY;
    }
}

// Other cores run meanwhile, and use the same log and the same variables.
void let_other_cores_run(const Thread& poller, bool is_stalled) {
    flush();
    Team* self = team;
    team = nullptr;
    tell(poller.stack, "Simt.Pause", is_stalled);
    team = self, position = self->position, log->stores = MOST_STORES + 1;
}

// What the source says about the loops in which threads seem to poll, as in machine/threads.py.
enum Waiting : uint8_t { UNASKED, MAY_COMPUTE, MAY_GIVE_UP, FOR_EVER };

Waiting how_pollers_wait() {
    static Waiting known[STACK_WORDS];
    Waiting least = FOR_EVER;
    for (const Thread* thread = team->threads; thread < team->threads + team->count; thread++) {
        if (thread->state != POLLING) continue;
        if (!known[thread->stack]) known[thread->stack] = Waiting(tell(thread->stack, "Simt.Waiting"));
        if (known[thread->stack] < least) least = known[thread->stack];
    }
    return least;
}

void prepare_threads() {
    team->fruitless = team->divided_at = team->has_news = 0;
    for (Thread* thread = team->threads; thread < team->threads + team->count; thread++) {
        thread->fiber = nullptr, thread->state = READY, thread->loads = thread->repeats = thread->depth = 0;
        thread->taken = thread->refused = thread->bypasses_cache = 0;
        for (volatile uint64_t& address : thread->recent) address = 0;
    }
}

// Until they have all ended. With `may_park`, false once they all seem to wait for the scalar code.
bool run_threads(bool may_park) {
    Thread *threads = team->threads, *end = threads + team->count;
    position = team->position;
    for (uint32_t& fruitless = team->fruitless;;) {
        // Lanes wait for one of their warp that polls, as on the chip, unless only they can end its wait.
        bool is_patient = fruitless < PATIENT_ROUNDS || team->polls_gm || (may_park && team->polls_ub);
        team->advanced = team->polls_gm = team->polls_ub = false;
        for (Thread* lanes = threads; lanes < end; lanes += WARP) run_warp(lanes, end - lanes < WARP ? end - lanes : WARP, is_patient);
        const Thread *poller = nullptr, *waiter = nullptr;
        for (const Thread* thread = end; thread-- > threads;) {
            if (thread->state == POLLING) poller = thread;
            if (thread->state == AT_BARRIER) waiter = thread;
        }
        fruitless = team->advanced || !poller ? 0 : fruitless + 1;
        if (!poller && !waiter) return true;
        if (!poller) release_barrier(*waiter);
        if (!fruitless || team->is_trial) continue;
        Waiting waiting = how_pollers_wait();
        bool parks = may_park && team->polls_ub && waiting != MAY_COMPUTE;
        bool is_stalled = waiting == FOR_EVER && fruitless > 2 * PATIENT_ROUNDS;
        if (team->polls_gm) {
            if (fruitless > PATIENT_ROUNDS) let_other_cores_run(*poller, is_stalled);
        } else if (is_stalled || fruitless > MOST_FRUITLESS_ROUNDS) {
            flush(), tell(poller->stack, "Simt.Stuck", index_of(*poller));
        }
        if (parks && (fruitless > PATIENT_ROUNDS || team->has_news)) return false;
    }
}

}  // namespace
}  // namespace ututil::simt
