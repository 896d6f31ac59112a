// How the host divides an elementwise operator's work. Host and kernel both include this file.
#pragma once

#include <cstdint>

constexpr uint32_t MAX_RANK = 8;
constexpr uint32_t MAX_INPUTS = 2;
constexpr uint32_t REPEAT_LENGTH = 64;  // floats in one repeat of a vector instruction
// What each element of a tile takes in UB: three double-buffered queues, five floats and a mask bit.
constexpr uint32_t UB_BYTES_PER_ELEMENT = 48;

// The output is rows along its last axis, and each row is cut into tiles.
struct ElementwiseTiling {
    uint64_t tileCount;
    uint64_t tilesPerRow;
    uint32_t tileLength;
    uint32_t rank;
    uint64_t sizes[MAX_RANK];                // the last axis first
    uint64_t strides[MAX_INPUTS][MAX_RANK];  // in elements; 0 where that input is broadcast
};
