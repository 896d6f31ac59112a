// The C API's types. A program's host half needs these too, for the signatures of device functions.
#pragma once

UTUTIL_OFFER(, asc_load_l2_cache_mode asc_store_l2_cache_mode)
enum class asc_load_l2_cache_mode : uint8_t { NORMAL_FIRST_VICTIM, NORMAL_LAST_VICTIM, NORMAL_PERSISTENT, NOTALLOC_KEEP = 4, NOTALLOC_CLEAN, NOTALLOC_DROP };
enum class asc_store_l2_cache_mode : uint8_t { NORMAL_FIRST_VICTIM, NORMAL_LAST_VICTIM, NORMAL_PERSISTENT, NOTALLOC_CLEAN = 4 };
UTUTIL_OFFER(, ASC_C_API_ONE_DATABLOCK_SIZE ASC_C_API_DATABLOCK_NUM)
constexpr uint16_t ASC_C_API_ONE_DATABLOCK_SIZE = 32, ASC_C_API_DATABLOCK_NUM = 8;

#if __NPU_ARCH__ == 3510
#define UTUTIL_C_REGISTER(T) UTUTIL_RAW_TYPE(T, RegTensor<T>)
UTUTIL_C_REGISTER(int8_t) UTUTIL_C_REGISTER(int16_t) UTUTIL_C_REGISTER(int32_t) UTUTIL_C_REGISTER(int64_t) UTUTIL_C_REGISTER(int4x2_t)
UTUTIL_C_REGISTER(uint8_t) UTUTIL_C_REGISTER(uint16_t) UTUTIL_C_REGISTER(uint32_t) UTUTIL_C_REGISTER(uint64_t)
UTUTIL_C_REGISTER(half) UTUTIL_C_REGISTER(bfloat16_t) UTUTIL_C_REGISTER(float) UTUTIL_C_REGISTER(hifloat8_t)
UTUTIL_C_REGISTER(fp8_e4m3fn_t) UTUTIL_C_REGISTER(fp8_e5m2_t) UTUTIL_C_REGISTER(fp8_e8m0_t)
UTUTIL_C_REGISTER(fp4x2_e2m1_t) UTUTIL_C_REGISTER(fp4x2_e1m2_t)
UTUTIL_RAW_TYPE(load_unalign, UnalignReg) UTUTIL_RAW_TYPE(store_unalign, UnalignReg)
UTUTIL_OFFER(, addr_reg) using addr_reg = AscendC::Reg::AddrReg;
#endif
