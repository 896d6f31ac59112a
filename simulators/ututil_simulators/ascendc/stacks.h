// Part of runtime.cpp: interns call stacks, so that a call or an access carries its own as one small number.
// stacks.py reads the table. Kernels keep their frame pointers, since they are not optimised.
#pragma once

#include <stdint.h>

constexpr uint32_t STACK_WORDS = 1 << 22;

// A stack's number is its index here. There lie its length, the next stack of its bucket, and then its words:
// the place of the call (see `place_of`), and return addresses from the innermost outwards.
extern "C" {
__attribute__((visibility("default"))) uint64_t ututil_stacks[STACK_WORDS];
// The most bytes that a stack's frames have taken, and its number; then the same for a single frame.
__attribute__((visibility("default"))) uint64_t ututil_deepest[4];
}

namespace {

constexpr uint32_t STACK_BUCKET_BITS = 12, MOST_FRAMES = 128;
constexpr uint64_t ONE_STACK = 8 << 20;  // frames further apart belong to different threads
constexpr uint64_t GOLDEN_RATIO = 0x9E3779B97F4A7C15;  // spreads addresses over a table
// Only recursion makes this many. Stacks are then cut short, so that each line can still have a number.
constexpr uint32_t CROWDED = STACK_WORDS / 8;

// What a frame pointer points at, on x86-64 and AArch64 alike.
struct Frame {
    const Frame* outer;
    uint64_t return_address;
};
#define THIS_FRAME (*static_cast<const Frame*>(__builtin_frame_address(0)))

uint32_t stack_buckets[1 << STACK_BUCKET_BITS];
uint32_t stack_words_used = 3;  // stack 0 is empty

uint32_t intern_words(const uint64_t* words, uint32_t length) {
    uint64_t hash = 0;
    for (uint32_t i = 0; i < length; i++) hash = hash * 33 + words[i];
    uint32_t& first = stack_buckets[hash * GOLDEN_RATIO >> (64 - STACK_BUCKET_BITS)];
    for (uint32_t known = first; known; known = ututil_stacks[known + 1]) {
        if (ututil_stacks[known] != length) continue;
        uint32_t same = 0;
        while (same < length && ututil_stacks[known + 2 + same] == words[same]) same++;
        if (same == length) return known;
    }
    if (stack_words_used > CROWDED && length > 2) return intern_words(words, 2);
    if (stack_words_used + 2 + length > STACK_WORDS) return 0;
    uint32_t number = stack_words_used;
    volatile uint64_t* entry = ututil_stacks + number;  // a plain loop could become a call of our own memcpy
    entry[0] = length, entry[1] = first;
    for (uint32_t i = 0; i < length; i++) entry[2 + i] = words[i];
    stack_words_used += 2 + length;
    return first = number;
}

// Follows frames that lie between `low` and `high`, and no others: the kernel may have overwritten its stack.
inline const Frame* checked(const Frame* frame, const void* low, const void* high) {
    return frame > low && frame < high && reinterpret_cast<uint64_t>(frame) % 8 == 0 ? frame : nullptr;
}

__attribute__((noinline)) uint32_t intern_frames(uint64_t place, Frame innermost, const void* low, const void* high) {
    uint64_t words[MOST_FRAMES];
    uint32_t length = 0;
    words[length++] = place, words[length++] = innermost.return_address;
    const Frame* frame = checked(innermost.outer, low, high);
    // The variables of the innermost function lie below its frame, down to ours.
    bool near = reinterpret_cast<uint64_t>(frame) - reinterpret_cast<uint64_t>(low) < ONE_STACK;
    uint64_t bottom = reinterpret_cast<uint64_t>(near ? low : frame), top = bottom, widest = 0;
    for (; frame && length < MOST_FRAMES; frame = checked(frame->outer, frame, high)) {
        uint64_t size = reinterpret_cast<uint64_t>(frame) - top;
        words[length++] = frame->return_address, top += size, widest = size > widest ? size : widest;
    }
    uint32_t number = intern_words(words, length);
    if (top - bottom > ututil_deepest[0]) ututil_deepest[0] = top - bottom, ututil_deepest[1] = number;
    if (widest > ututil_deepest[2]) ututil_deepest[2] = widest, ututil_deepest[3] = number;
    return number;
}

// A loop comes to a place by the same calls every time, so the place's last stack is tried first.
inline uint32_t intern_stack(uint64_t place, Frame innermost, const void* low, const void* high) {
    static uint32_t recent[256];
    uint32_t& guess = recent[(place ^ innermost.return_address) * GOLDEN_RATIO >> 56];
    const uint64_t *word = ututil_stacks + guess + 2, *end = word + ututil_stacks[guess];
    if (guess && word[0] == place && word[1] == innermost.return_address) {
        const Frame* frame = checked(innermost.outer, low, high);
        for (word += 2; frame && word < end && *word == frame->return_address; word++) frame = checked(frame->outer, frame, high);
        if (!frame && word == end) return guess;
    }
    return guess = intern_frames(place, innermost, low, high);
}

}  // namespace
