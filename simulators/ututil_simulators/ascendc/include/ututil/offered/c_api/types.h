// The C API's types. A program's host half needs these too, for the signatures of device functions.
#pragma once

UTUTIL_OFFER(, asc_load_l2_cache_mode asc_store_l2_cache_mode)
enum class asc_load_l2_cache_mode : uint8_t { NORMAL_FIRST_VICTIM, NORMAL_LAST_VICTIM, NORMAL_PERSISTENT, NOTALLOC_KEEP = 4, NOTALLOC_CLEAN, NOTALLOC_DROP };
enum class asc_store_l2_cache_mode : uint8_t { NORMAL_FIRST_VICTIM, NORMAL_LAST_VICTIM, NORMAL_PERSISTENT, NOTALLOC_CLEAN = 4 };
UTUTIL_OFFER(, ASC_C_API_ONE_DATABLOCK_SIZE ASC_C_API_DATABLOCK_NUM)
constexpr uint16_t ASC_C_API_ONE_DATABLOCK_SIZE = 32, ASC_C_API_DATABLOCK_NUM = 8;
UTUTIL_OFFER(, ASC_C_API_MRGSORT_ELEMENT_LEN)
constexpr uint16_t ASC_C_API_MRGSORT_ELEMENT_LEN = 4;

// A register's bits, by name.
#define UTUTIL_C_CONFIG(name, DEFAULT, bits, ...)                 \
    UTUTIL_OFFER(, name DEFAULT)                                  \
    union name { uint64_t config = bits; struct { __VA_ARGS__; }; }; \
    constexpr name DEFAULT{};
UTUTIL_C_CONFIG(asc_fill_value_config, ASC_FILL_VALUE_DEFAULT_CFG, 0, uint64_t repeat : 15, : 1, blk_num : 15, : 1, dst_gap : 15)
UTUTIL_C_CONFIG(asc_load3d_v2_config, ASC_DEFAULT_LOAD3D_V2_CONFIG, 1 << 16, uint64_t rpt_stride : 16, rpt_time : 8, rpt_mode : 1)
UTUTIL_C_CONFIG(asc_l13d_fmatrix_config, ASC_DEFAULT_L13D_FMATRIX_CONFIG, 0, uint16_t l1_height, l1_width;
                uint8_t padding_left_size, padding_right_size, padding_top_size, padding_bottom_size)
UTUTIL_C_CONFIG(asc_ndim_pad_count_config, ASC_DEFAULT_NDIM_PAD_COUNT_CONFIG, 0, uint8_t loop1_lp_count, loop1_rp_count, loop2_lp_count,
                loop2_rp_count, loop3_lp_count, loop3_rp_count, loop4_lp_count, loop4_rp_count)

#if __NPU_ARCH__ == 3510
UTUTIL_OFFER(, QuantMode_post)
enum class QuantMode_post { NoConv, QS162B8_POST, VQS162B8_POST, QF162B8_POST, VQF162B8_POST, QS162S4_POST, VQS162S4_POST, QF162S4_POST,
                            VQF162S4_POST, QS162S16_POST, VQS162S16_POST, QF162S16_POST, VQF162S16_POST };
#define UTUTIL_C_REGISTER(T) UTUTIL_RAW_TYPE(T, RegTensor<T>)
UTUTIL_C_REGISTER(int8_t) UTUTIL_C_REGISTER(int16_t) UTUTIL_C_REGISTER(int32_t) UTUTIL_C_REGISTER(int64_t) UTUTIL_C_REGISTER(int4x2_t)
UTUTIL_C_REGISTER(uint8_t) UTUTIL_C_REGISTER(uint16_t) UTUTIL_C_REGISTER(uint32_t) UTUTIL_C_REGISTER(uint64_t)
UTUTIL_C_REGISTER(half) UTUTIL_C_REGISTER(bfloat16_t) UTUTIL_C_REGISTER(float) UTUTIL_C_REGISTER(hifloat8_t)
UTUTIL_C_REGISTER(fp8_e4m3fn_t) UTUTIL_C_REGISTER(fp8_e5m2_t) UTUTIL_C_REGISTER(fp8_e8m0_t)
UTUTIL_C_REGISTER(fp4x2_e2m1_t) UTUTIL_C_REGISTER(fp4x2_e1m2_t)
UTUTIL_RAW_TYPE(load_unalign, UnalignReg) UTUTIL_RAW_TYPE(store_unalign, UnalignReg)
UTUTIL_OFFER(, addr_reg) using addr_reg = AscendC::Reg::AddrReg;
#endif
