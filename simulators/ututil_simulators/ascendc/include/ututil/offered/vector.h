// Vector calls that few kernels use.
#pragma once

UTUTIL_OFFER(AscendC, Digamma) UTUTIL_FUNCTION1(Digamma)

UTUTIL_OFFER(AscendC, VdeqInfo)
struct VdeqInfo { VdeqInfo(const float* = nullptr, const int16_t* = nullptr, const bool* = nullptr) {} };
template <typename T> void SetDeqScale(ututil::Local<T>, const VdeqInfo&, UTUTIL_SITE) { ututil::call(site, "Refused", "SetDeqScale with a VdeqInfo"); }

#if __NPU_ARCH__ == 3510
UTUTIL_OFFER(AscendC, FusedAbsSub)
template <typename T> void FusedAbsSub(ututil::Local<T> dst, ututil::Local<T> a, ututil::Local<T> b, uint32_t count, UTUTIL_SITE) { AbsSub(dst, a, b, count, site); }
UTUTIL_OFFER(AscendC, FusedExpSub)
template <typename T, typename U>
void FusedExpSub(ututil::Local<T> dst, ututil::Local<U> a, ututil::Local<U> b, uint32_t count, UTUTIL_SITE) { ExpSub(dst, a, b, count, site); }

// Either operand may be the scalar. If both are tensors, the config tells whose first element it is.
#define UTUTIL_LOGIC_WITH_SCALAR(Name, DEFAULT)                                                                   \
    UTUTIL_OFFER(AscendC, Name Name##Config DEFAULT)                                                              \
    struct Name##Config { bool isReuseSource; int8_t scalarTensorIndex; };                                        \
    constexpr Name##Config DEFAULT = {false, 1};                                                                  \
    template <const Name##Config& config = DEFAULT, typename T, typename A, typename B>                           \
    void Name(ututil::Local<T> dst, const A& a, const B& b, uint32_t count, UTUTIL_SITE) {                        \
        ututil::call(site, #Name, dst, a, b, count, ututil::keyword("scalarTensorIndex", config.scalarTensorIndex)); \
    }
UTUTIL_LOGIC_WITH_SCALAR(LogicalAnds, DEFAULT_LOGICAL_ANDS_CONFIG)
UTUTIL_LOGIC_WITH_SCALAR(LogicalOrs, DEFAULT_LOGICAL_ORS_CONFIG)

// Bit 60 of CTRL chooses between the saturation that a cast asks for and the global one.
UTUTIL_OFFER(AscendC, OverrideStrategy SetSaturationStrategy GetSaturationStrategy)
enum class OverrideStrategy : uint8_t { USE_API, USE_GLOBAL };
template <OverrideStrategy strategy> void SetSaturationStrategy(UTUTIL_SITE) { SetCtrlSpr<60, 60>(int(strategy), site); }
inline OverrideStrategy GetSaturationStrategy(UTUTIL_SITE) { return OverrideStrategy(GetCtrlSpr<60, 60>(site)); }
#endif
