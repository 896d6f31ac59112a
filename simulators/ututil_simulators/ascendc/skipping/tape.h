// Part of runtime.cpp: answers the calls that repeat earlier ones, without the machine. tape.py writes the tape.
//
// While a call and the accesses before it are what the tape expects, only the words that vary are logged. The
// machine catches up with the log before the kernel can see memory, and at any call that is not on the tape.
#pragma once

#include <stdint.h>

constexpr int SPOT_WORDS = 3, FREE_LOADS = 5;

// Followed by the message, and by the words of the accesses.
struct TapeStep {
    uint64_t words, access_words;
    uint64_t spot, spot_words;    // where in the message the words lie that may vary
    uint64_t lowest, span;        // what the first of them may be
    uint64_t reply[4], asks;      // if it asks, the machine gives the reply
    uint64_t loads, load_words[FREE_LOADS];  // which words of the accesses are pointers that may vary
};

struct Tape {
    const uint64_t *next, *first, *end;  // `next` is null while no tape plays
    uint64_t* log;                       // for each call, its spot and its loads' pointers
    uint64_t logged, done, limit;        // calls
    uint64_t answer[4];
};

extern "C" {
__attribute__((visibility("default"))) Tape ututil_tape;
}

namespace {

constexpr int CATCH_UP = -1;  // in place of a message's length

void call_machine(int length);

inline bool machine_is_behind() { return ututil_tape.logged != ututil_tape.done; }

inline bool same_words(const uint64_t* ours, const uint64_t* theirs, uint64_t from, uint64_t to) {
    uint64_t difference = 0;
    for (uint64_t i = from; i < to; i++) difference |= ours[i] ^ theirs[i];
    return !difference;
}

inline bool same_accesses(const TapeStep& step, uint64_t* accesses, const uint64_t* expected, uint64_t* pointers) {
    for (uint64_t i = 0; i < step.loads; i++) {
        pointers[i] = accesses[step.load_words[i]];
        accesses[step.load_words[i]] = expected[step.load_words[i]];
    }
    bool same = same_words(accesses, expected, 0, step.access_words);
    for (uint64_t i = 0; i < step.loads; i++) accesses[step.load_words[i]] = pointers[i];
    return same;
}

// The reply, or null if this is not the tape's next call.
inline const uint64_t* play(const uint64_t* message, uint64_t words, uint64_t* accesses, uint64_t access_words) {
    Tape& tape = ututil_tape;
    auto* step = reinterpret_cast<const TapeStep*>(tape.next);
    if (!step || step->words != words || step->access_words != access_words) return nullptr;
    auto* expected = reinterpret_cast<const uint64_t*>(step + 1);
    const uint64_t* spot = message + step->spot;
    if (!same_words(message, expected, 0, step->spot) || !same_words(message, expected, step->spot + step->spot_words, words) ||
        spot[0] - step->lowest > step->span) {
        return nullptr;
    }
    uint64_t* entry = tape.log + (SPOT_WORDS + FREE_LOADS) * tape.logged;
    if (access_words && !same_accesses(*step, accesses, expected + words, entry + SPOT_WORDS)) return nullptr;
    tape.logged++;
    entry[0] = spot[0];
    if (step->spot_words > 1) entry[1] = spot[1], entry[2] = spot[2];
    tape.next = expected + words + access_words;
    if (tape.next == tape.end) tape.next = tape.first;
    if (!step->asks) return step->reply;
    call_machine(CATCH_UP);
    return tape.answer;
}

}  // namespace
