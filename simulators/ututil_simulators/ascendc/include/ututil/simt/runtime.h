// What SIMT code needs from the runtime. ascendc/simt/runtime.h defines it.
#pragma once

#include "../bridge.h"
#include "vectors.h"

namespace ututil::simt {

constexpr uint32_t WARP = 32, MOST_THREADS = 2048;

// How a thread touches memory, in the order of `Kind` in machine/threads.py.
enum Kind : uint16_t {
    LOAD, STORE, VOLATILE_LOAD, VOLATILE_STORE, UPDATE, EXCHANGE, COMPARE, FENCE, BLOCK_FENCE, BARRIER, MEETING, ABSENT_LANE, STEP, REFRESH
};

// What the lanes of a warp brought to one call.
struct Meeting {
    uint32_t active;
    uint64_t values[WARP];
};

struct Position {
    dim3 thread, threads, block, blocks;
    uint32_t index;  // of the thread in its block
};
extern Position position;

// Runs `body(context)` on each thread. `pointers` are the words of its arguments.
void launch(dim3 threads, void (*body)(void*), void* context, const uint64_t* pointers, int count, Site site);
// For a whole SIMT kernel: has each thread call the entry. False if the caller is to call it itself.
bool enter_with_threads(void** arguments);
void bounded_by(uint32_t threads, bool is_entry);
bool in_thread();
void barrier();
void fence(Kind kind);
// Returns once the lanes that take this path have all come. `needed` names lanes that must be among them.
const Meeting& meet(uint64_t value, uint32_t needed = 0);
uint32_t ballot(bool holds, uint32_t needed = 0);
uint64_t reduce_words(uint64_t value, uint64_t (*combine)(uint64_t, uint64_t));
uint64_t absent_lane();  // the arbitrary value that a shuffle reads from a lane that is not active
void misuse(const char* what, int64_t value);
// `swaps` is for the operations with which a lock can be taken.
void begin_atomic(const volatile void* address, uint32_t size, Kind kind, bool swaps);
void end_atomic(const volatile void* address, bool swaps, bool has_changed);
void bypass_cache(bool on);
void refresh_cache(const volatile void* address);  // its line, or every line for a null pointer
void copy_unseen(volatile void* to, const volatile void* from, uint32_t size);

}  // namespace ututil::simt
