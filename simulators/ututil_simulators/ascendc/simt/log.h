// Logs what threads do, and hands it to the machine in batches. machine/threads.py reads the other end.
#pragma once

#include <sys/mman.h>

#include "../include/ututil/simt/runtime.h"

namespace ututil::simt {
namespace {

constexpr uint32_t BATCH = 1 << 16, MOST_GROUPS = 1 << 10, GROUP_SLOTS = 1 << 12;
constexpr uint64_t MOST_STORES = 1 << 24;

// The accesses of one kind and size from one call stack.
struct Group {
    int64_t stack, kind, size, first, count;
};
struct Entry {
    uint64_t pointer, value;
    uint16_t thread, group;
};
// Up to 8 bytes that a thread overwrote.
struct Store {
    uint64_t pointer, value;
    uint32_t stack;
    uint16_t thread, size;
};

// All that the machine reads. The columns are sorted by group, and `order` is an access's place in the batch.
struct Batch {
    int64_t running = -1;  // the thread that a finding belongs to
    int64_t count, groups;
    int64_t (*trial)(const uint64_t* bytes, int64_t count, int value, int lane_value);
    Store* changed;
    Group group[MOST_GROUPS];
    uint64_t pointer[BATCH], value[BATCH];
    uint32_t order[BATCH];
    uint16_t thread[BATCH];
};

// Bytes of 0 unless they are used, and cheap to load for the many kernels that have no threads.
template <typename T> T* reserve(uint64_t count, int sharing = MAP_PRIVATE) {
    void* pages = mmap(nullptr, count * sizeof(T), PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return pages == MAP_FAILED ? nullptr : static_cast<T*>(pages);
}

// One core runs at a time, and it empties the log before it waits.
struct Log {
    Batch batch;
    Entry entries[BATCH];
    uint32_t count;
    uint16_t slots[GROUP_SLOTS];  // a group's number plus one
    Entry* unsettled;             // a store is logged before it happens, so its value is read later
    uint64_t stores;              // more than MOST_STORES once they cannot be undone
    Store store[MOST_STORES];

    bool is_full() const { return count == BATCH || batch.groups == MOST_GROUPS; }

    Entry& add(uint64_t pointer, uint32_t stack, uint32_t size, Kind kind, uint32_t thread) {
        for (uint32_t slot = (stack * 16 + kind + size * 1021) * GOLDEN_RATIO >> 52;; slot = (slot + 1) % GROUP_SLOTS) {
            if (!slots[slot]) batch.group[batch.groups] = {stack, kind, size, 0, 0}, slots[slot] = ++batch.groups;
            Group& group = batch.group[slots[slot] - 1];
            if (group.stack != stack || group.kind != kind || group.size != size) continue;
            group.count++;
            return entries[count++] = {pointer, 0, uint16_t(thread), uint16_t(slots[slot] - 1)};
        }
    }

    void keep_overwritten(uint64_t pointer, uint32_t stack, uint32_t size, uint32_t thread) {
        for (uint32_t done = 0; done < size; done += 8) {
            if (stores++ >= MOST_STORES) return;
            Store& kept = store[stores - 1] = {pointer + done, 0, stack, uint16_t(thread), uint16_t(size - done < 8 ? size - done : 8)};
            move(&kept.value, reinterpret_cast<void*>(kept.pointer), kept.size);
        }
    }

    // Values are only compared, so a long one is folded into a word.
    void settle() {
        if (!unsettled) return;
        uint32_t size = batch.group[unsettled->group].size;
        for (uint32_t done = 0; done < size; done += 8) {
            uint64_t word = 0;
            move(&word, reinterpret_cast<void*>(unsettled->pointer + done), size - done < 8 ? size - done : 8);
            unsettled->value = unsettled->value * GOLDEN_RATIO + word;
        }
        unsettled = nullptr;
    }

    void sort_into_batch() {
        uint32_t next[MOST_GROUPS];
        for (uint32_t index = 0, first = 0; index < batch.groups; first += batch.group[index++].count) {
            batch.group[index].first = next[index] = first;
        }
        for (uint32_t order = 0; order < count; order++) {
            const Entry& entry = entries[order];
            uint32_t at = next[entry.group]++;
            batch.pointer[at] = entry.pointer, batch.value[at] = entry.value, batch.thread[at] = entry.thread, batch.order[at] = order;
        }
        batch.count = count;
    }

    void clear() {
        count = batch.groups = 0;
        for (volatile uint16_t& slot : slots) slot = 0;
    }
};
Log* log;

}  // namespace
}  // namespace ututil::simt
