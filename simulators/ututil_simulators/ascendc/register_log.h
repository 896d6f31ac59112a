// Part of runtime.cpp: logs register calls, which need no answer, for the machine to run many at once.
// register_log.py reads the log.
//
// A loop sends the same few messages but for their pointers. So each message is kept once, without its address.
#pragma once

#include <stdint.h>

constexpr uint32_t MOST_REGISTER_CALLS = 1 << 15, REGISTER_MESSAGE_WORDS = 1 << 20;

struct RegisterLog {
    uint64_t count;
    uint64_t closes;      // the vector function ends after these calls
    uint64_t generation;  // of `messages`, which starts afresh when it is full
    struct { int64_t message, offset, address; } calls[MOST_REGISTER_CALLS];  // the offset is the address's in UB
    // A message's number is its index here. There lie its length, the next message of its bucket, the index of
    // its address or 0, and its words.
    uint64_t messages[REGISTER_MESSAGE_WORDS];
};

extern "C" {
__attribute__((visibility("default"))) RegisterLog ututil_registers;
}

namespace {

constexpr int REGISTER_CALLS = -2;  // in place of a message's length
constexpr uint32_t MESSAGE_BUCKET_BITS = 12, MESSAGE_HEAD = 3;

uint32_t message_buckets[1 << MESSAGE_BUCKET_BITS];
uint32_t message_words_used = 1;

inline bool is_register_call(const char* name) {
    return name[0] == 'R' && name[1] == 'e' && name[2] == 'g' && name[3] == ':';
}

inline bool has_room_for_register_call(uint32_t length) {
    return ututil_registers.count < MOST_REGISTER_CALLS && message_words_used + MESSAGE_HEAD + length <= REGISTER_MESSAGE_WORDS;
}

// Only while no call is logged.
inline void make_room_for_register_call(uint32_t length) {
    if (has_room_for_register_call(length)) return;
    for (volatile uint32_t& bucket : message_buckets) bucket = 0;
    message_words_used = 1, ututil_registers.generation++;
}

inline uint32_t intern_message(const uint64_t* words, uint32_t length, uint32_t spot) {
    uint64_t hash = 0, *messages = ututil_registers.messages;
    for (uint32_t i = 0; i < length; i++) hash = (hash << 7 | hash >> 57) + words[i];
    uint32_t& first = message_buckets[hash * GOLDEN_RATIO >> (64 - MESSAGE_BUCKET_BITS)];
    for (uint32_t known = first; known; known = messages[known + 1]) {
        if (messages[known] != length) continue;
        uint64_t difference = 0;
        for (uint32_t i = 0; i < length; i++) difference |= messages[known + MESSAGE_HEAD + i] ^ words[i];
        if (!difference) return known;
    }
    uint32_t number = message_words_used;
    volatile uint64_t* entry = messages + number;  // a plain loop could become a call of our own memcpy
    entry[0] = length, entry[1] = first, entry[2] = spot;
    for (uint32_t i = 0; i < length; i++) entry[MESSAGE_HEAD + i] = words[i];
    message_words_used += MESSAGE_HEAD + length;
    return first = number;
}

// `spot` is the index of the word that holds an address, or 0.
inline void log_register_call(uint64_t* words, uint32_t length, uint32_t spot, const uint8_t* ub) {
    constexpr uint64_t PAST_UB = 1 << 20;  // some kernels count addresses from 0
    uint64_t address = spot ? words[spot] : 0;
    if (spot) words[spot] = 0;
    int32_t offset = address < PAST_UB ? address : address - reinterpret_cast<uint64_t>(ub);
    ututil_registers.calls[ututil_registers.count++] = {intern_message(words, length, spot), offset, static_cast<int64_t>(address)};
}

}  // namespace
