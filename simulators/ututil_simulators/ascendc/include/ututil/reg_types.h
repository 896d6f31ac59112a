// The 950's registers. Their contents live in the machine; an object here only names one.
#pragma once

#include "compare.h"
#include "reduce.h"
#include "vector.h"

namespace ututil {

// Defined in runtime.cpp, which is optimised: a vector function makes millions of calls.
void put_register(const char* kind, int line, int number, int part, bool is_new, const char* dtype, int width);
void put_pointer(uint64_t address, const char* dtype);
void close_registers();

// Numbers are reused as objects go out of scope, so that a loop names the same registers every time.
inline thread_local uint64_t registers_in_use[64];

struct RegisterName {
    int16_t number;
    int8_t part;  // 0 for the whole; 1 and 2 for the low and the high words of a RegTraitNumTwo
    mutable bool is_new;  // the machine has not heard of it since it was declared
    int32_t line;

    static RegisterName take(Site site) {
        for (int word = 0; word < 64; word++) {
            if (uint64_t unused = ~registers_in_use[word]) {
                registers_in_use[word] |= unused & -unused;
                return {static_cast<int16_t>(64 * word + __builtin_ctzll(unused)), 0, true, site.line};
            }
        }
        return call<RegisterName>(site, "Reg::TooManyRegisters");
    }
    void release() const { registers_in_use[number / 64] &= ~(1ULL << number % 64); }
    template <typename T> void encode_as(const char* kind, int width) const {
        constexpr const char* dtype = dtype_name<T>();
        put_register(kind, line, number, part, is_new, dtype, width);
        // The two halves of a pair are neighbours, and are new together.
        is_new = false;
        if (part) this[part == 1 ? 1 : -1].is_new = false;
    }
};

// An operator cannot take a default argument, so it is located by where it returns to.
#define UTUTIL_CALLER ::ututil::Site{static_cast<const char*>(__builtin_return_address(0)), 0}

// A scalar operand, converted to a register's element type.
template <typename T>
struct RegisterScalar {
    uint64_t bits = 0;
    template <typename U> RegisterScalar(const U& given) {
        T value = static_cast<T>(given);
        __builtin_memcpy(&bits, &value, sizeof(T));
    }
    void ututil_encode() const { put(SCALAR), put_text(dtype_name<T>()), put(bits); }
};

// Lasts as long as one vector function.
struct VectorFunction {
    Site site;
    VectorFunction(UTUTIL_SITE) : site(site) { call(site, "VF", "BEGIN"); }
    ~VectorFunction() { close_registers(), call(site, "VF", "END"); }
};

}  // namespace ututil

#define __simd_vf__
#define __simd_callee__
#define __no_simd_vf_fusion__
#define __VEC_SCOPE__ if (::ututil::VectorFunction ututil_vector_function; true)

template <auto function, typename... Arguments>
__attribute__((noinline)) void asc_vf_call(Arguments&&... arguments) {
    ututil::VectorFunction scope(UTUTIL_CALLER);
    function(static_cast<Arguments&&>(arguments)...);
}

namespace AscendC {

using ::asc_vf_call;
template <auto function, typename... Arguments>
__attribute__((noinline)) void VF_CALL(Arguments&&... arguments) {
    ututil::VectorFunction scope(UTUTIL_CALLER);
    function(static_cast<Arguments&&>(arguments)...);
}

constexpr uint32_t VECTOR_REG_WIDTH = 256, VECTOR_REG_WIDTH_2XVL = 512;

enum class SpecialPurposeReg { AR };
template <SpecialPurposeReg> int64_t GetSpr(UTUTIL_SITE) { return ututil::call<int64_t>(site, "Reg::GetSpr"); }
template <SpecialPurposeReg> void ClearSpr(UTUTIL_SITE) { ututil::call(site, "Reg::ClearSpr"); }

namespace Reg {

using AscendC::ClearSpr, AscendC::GetSpr, AscendC::ReduceType, AscendC::RoundMode, AscendC::SpecialPurposeReg;

struct DefaultType {};
struct RegTrait { int REG_NUM = 1; };
constexpr RegTrait RegTraitNumOne = {1}, RegTraitNumTwo = {2};

UTUTIL_ENUM(MaskMergeMode, UNKNOWN, MERGING, ZEROING)
UTUTIL_ENUM(HighLowPart, LOWEST, HIGHEST)
UTUTIL_ENUM(MaskPattern, ALL, VL1, VL2, VL3, VL4, VL8, VL16, VL32, VL64, VL128, M3, M4, H, Q, ALLF = 15)

template <typename T, const RegTrait& regTrait = RegTraitNumOne>
struct RegTensor {
    using ActualT = T;
    static constexpr RegTrait trait = regTrait;
    static constexpr int REG_NUM = regTrait.REG_NUM;
    // Kernels cast a reference to this object, or to one of these, to a RegTensor of another type.
    ututil::RegisterName reg[REG_NUM];

    RegTensor(UTUTIL_SITE) {
        reg[0] = reg[REG_NUM - 1] = ututil::RegisterName::take(site);
        if constexpr (REG_NUM == 2) reg[0].part = 1, reg[1].part = 2;
    }
    RegTensor(const RegTensor& other, UTUTIL_SITE) : RegTensor(site) { ututil::call(site, "Reg::Move", *this, other); }
    RegTensor& operator=(const RegTensor& other) { return ututil::call(UTUTIL_CALLER, "Reg::Move", *this, other), *this; }
    ~RegTensor() { reg[0].release(); }
    void ututil_encode() const { reg[0].template encode_as<T>("RegTensor", REG_NUM); }
};

struct MaskReg {
    ututil::RegisterName name;

    MaskReg(UTUTIL_SITE) : name(ututil::RegisterName::take(site)) {}
    MaskReg(const MaskReg& other, UTUTIL_SITE) : MaskReg(site) { ututil::call(site, "Reg::Move", *this, other); }
    MaskReg& operator=(const MaskReg& other) { return ututil::call(UTUTIL_CALLER, "Reg::Move", *this, other), *this; }
    MaskReg& operator=(MaskReg&& result) { return std::swap(name, result.name), *this; }
    ~MaskReg() { name.release(); }
    void ututil_encode() const { name.encode_as<bool>("MaskReg", 1); }
};

struct AddrReg { uint32_t bytes = 0; };

template <typename T>
AddrReg CreateAddrReg(uint16_t i0, uint32_t s0, uint16_t i1 = 0, uint32_t s1 = 0, uint16_t i2 = 0, uint32_t s2 = 0, uint16_t i3 = 0, uint32_t s3 = 0) {
    return {static_cast<uint32_t>((i0 * s0 + i1 * s1 + i2 * s2 + i3 * s3) * sizeof(T))};
}

template <typename T, MaskPattern pattern = MaskPattern::ALL, const RegTrait& regTrait = RegTraitNumOne>
MaskReg CreateMask(UTUTIL_SITE) {
    MaskReg mask(site);
    ututil::call(site, "Reg::CreateMask", mask, VECTOR_REG_WIDTH * regTrait.REG_NUM / sizeof(T), pattern);
    return mask;
}

template <typename T, const RegTrait& regTrait = RegTraitNumOne>
MaskReg UpdateMask(uint32_t& remaining, UTUTIL_SITE) {
    uint32_t lanes = VECTOR_REG_WIDTH * regTrait.REG_NUM / sizeof(T), count = remaining < lanes ? remaining : lanes;
    MaskReg mask(site);
    ututil::call(site, "Reg::UpdateMask", mask, lanes, count);
    remaining -= count;
    return mask;
}

template <typename T>
MaskReg MoveMask(UTUTIL_SITE) {
    MaskReg mask(site);
    ututil::call(site, "Reg::MoveMask", mask, VECTOR_REG_WIDTH / sizeof(T));
    return mask;
}

}  // namespace Reg

namespace MicroAPI = Reg;

}  // namespace AscendC
