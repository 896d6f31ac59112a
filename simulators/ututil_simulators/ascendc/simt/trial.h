// Tells whether arbitrary values mattered to the threads that have just ended. Their code is native, so nothing
// follows a value through it. Instead, a copy of the process undoes their stores and runs them again on other values.
#pragma once

#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>

#include "team.h"

namespace ututil::simt {
namespace {

constexpr int64_t IMPOSSIBLE = -1, RAN_WILD = -2;  // as in machine/threads.py
constexpr unsigned TRIAL_SECONDS = 20;

struct Outcome {
    uint64_t count;
    Store store[MOST_STORES];
};
Outcome* outcome;

[[noreturn]] void run_trial(const uint64_t* bytes, int64_t count, int value, int lane_value) {
    for (uint64_t index = log->stores; index--;) move(reinterpret_cast<void*>(log->store[index].pointer), &log->store[index].value, log->store[index].size);
    for (int64_t index = 0; index < count; index++) *reinterpret_cast<volatile uint8_t*>(bytes[index]) = value;
    team->is_trial = core->in_kernel = true;
    team->absent_lane = 0x0101010101010101ULL * lane_value;
    team->most_accesses = 64 * team->accesses + (1 << 20);
    signal(SIGALRM, SIG_DFL), alarm(TRIAL_SECONDS);
    if (sigsetjmp(core->exit, 0)) _exit(1);
    prepare_threads(), run_threads(false);
    outcome->count = log->stores < MOST_STORES ? log->stores : MOST_STORES;
    for (uint64_t index = 0; index < outcome->count; index++) {
        Store& store = outcome->store[index] = log->store[index];
        move(&store.value, reinterpret_cast<void*>(store.pointer), store.size);
    }
    _exit(0);
}

// Gives these bytes another value. Returns the number of stores, of either run, whose bytes then end otherwise.
int64_t trial(const uint64_t* bytes, int64_t count, int value, int lane_value) {
    if (!outcome) outcome = reserve<Outcome>(1, MAP_SHARED);
    pid_t child = outcome && log->stores <= MOST_STORES ? fork() : -1;
    if (child < 0) return IMPOSSIBLE;
    if (child == 0) run_trial(bytes, count, value, lane_value);
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR) {}
    if (status) return RAN_WILD;
    int64_t changed = 0;
    for (uint64_t index = 0; index < outcome->count; index++) {
        Store store = outcome->store[index];
        uint64_t now = 0;
        move(&now, reinterpret_cast<void*>(store.pointer), store.size);
        if (index >= log->stores) store.stack = 0;  // the copy's new stacks are not known here
        if (now != store.value) outcome->store[changed++] = store;
    }
    log->batch.changed = outcome->store;
    return changed;
}

__attribute__((destructor)) void release_outcome() {
    if (outcome) munmap(outcome, sizeof(Outcome));
}

}  // namespace
}  // namespace ututil::simt
