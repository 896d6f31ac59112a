// The C API's cube calls. A pointer does not say which memory it is in, so each parameter's place does.
#pragma once

#define UTUTIL_C_OF(name, parameters, ...) UTUTIL_C_CALL(name, (typename T), parameters, __VA_ARGS__)
#define UTUTIL_C_UNTYPED(name, parameters, ...) UTUTIL_C_CALL(name, (typename = void), parameters, __VA_ARGS__)
#define UTUTIL_C_FIELD(bits, index) uint16_t((bits) >> 16 * (index))

// Registers that later calls read, where the machine's instructions have parameters. Each core has a thread.
UTUTIL_OFFER(ututil, cube_registers)
inline thread_local struct {
    uint64_t into_nz, padding, l1_padding, relu_at, words_at, unit_flag, rows_apart = 1;
    uint64_t rounds[2] = {1, 1}, strides[2][2];
} cube_registers{};

// Into L1, and out of it.

#define UTUTIL_C_BLOCKS_BETWEEN(name, Dst, to, from)                                                                                \
    UTUTIL_C_UNTYPED(name, (Dst dst, const void* src, UTUTIL_C_PIECES),                                                             \
                     ututil::call(site, "DataCopy", to, from, AscendC::DataCopyParams(count, length, srcGap, dstGap)))              \
    UTUTIL_C_UNTYPED(name, (Dst dst, const void* src, uint32_t bytes), name(dst, src, 1, {bytes / 32, site}, 0, 0, site))
UTUTIL_C_BLOCKS_BETWEEN(asc_copy_l12fb, void*, UTUTIL_AT(C2PIPE2GM, dst), UTUTIL_AT(C1, src))
// Only a copy that converts widens 16-bit values.
UTUTIL_C_OF(asc_copy_l12bt, (uint64_t dst, T* src, uint16_t converts, UTUTIL_C_PIECES),
            using Narrow = std::conditional_t<std::is_same_v<ututil::Pointee<T>, bfloat16_t>, bfloat16_t, half>;
            AscendC::DataCopyParams params(count, length, srcGap, dstGap);
            if (converts) ututil::call(site, "DataCopy", UTUTIL_AT(C2, (float*)dst), UTUTIL_AT(C1, (Narrow*)src), params);
            else ututil::call(site, "DataCopy", UTUTIL_AT(C2, (float*)dst), UTUTIL_AT(C1, (float*)src), params))
UTUTIL_C_OF(asc_copy_l12bt, (uint64_t dst, T* src, uint32_t bytes), asc_copy_l12bt(dst, src, 0, 1, {bytes / 32, site}, 0, 0, site))

#define UTUTIL_C_FILL_WITH(name, POSITION, Value)                                                                                   \
    UTUTIL_C_UNTYPED(name, (void* dst, Value value, const asc_fill_value_config& how),                                              \
                     AscendC::InitConstValue(UTUTIL_AT(POSITION, (Value*)dst), {how.repeat, how.blk_num, how.dst_gap, value}, site))
#define UTUTIL_C_FILL(...) UTUTIL_C_FILL_WITH(__VA_ARGS__, half) UTUTIL_C_FILL_WITH(__VA_ARGS__, bfloat16_t) UTUTIL_C_FILL_WITH(__VA_ARGS__, uint32_t)
UTUTIL_C_FILL(asc_fill_l1, A1)

// The convolution load.

UTUTIL_C_PLAIN(asc_set_l13d_rpt, (const asc_load3d_v2_config& how,),
               AscendC::SetLoadDataRepeat({how.rpt_stride, how.rpt_time, how.rpt_mode, UTUTIL_C_FIELD(how.config, 2)}, site))
// The chip takes the lowest field as the width, whatever the union calls it.
UTUTIL_C_PLAIN(asc_set_l13d_fmatrix, (const asc_l13d_fmatrix_config& map,),
               AscendC::Load3DSetFMatrixCal(UTUTIL_C_FIELD(map.config, 1), UTUTIL_C_FIELD(map.config, 0), &map.padding_left_size, site))
UTUTIL_C_PLAIN(asc_set_l13d_size, (uint64_t bytes,), AscendC::SetLoadDataBoundary(bytes, site))
UTUTIL_OFFER(, asc_set_l13d_padding)
template <typename T> void asc_set_l13d_padding(T value) {
    uint64_t bits = AscendC::GetScalarBitcodeValue(value);
    ututil::cube_registers.padding = sizeof(T) == 2 ? bits : bits << 8 | (bits & 0xFF);
}
#define UTUTIL_C_WINDOWS(name, POSITION)                                                                                            \
    UTUTIL_C_OF(name, (T* dst, T* src, ututil::U16 k, ututil::U16 m, ututil::U16 kStart, ututil::U16 mStart, ututil::U8 stepW, ututil::U8 stepH, \
                       ututil::U8 tapsW, ututil::U8 tapsH, ututil::U8 spreadW, ututil::U8 spreadH, bool wide, bool tall, bool transpose, bool right, \
                       ututil::U16 channels),                                                                                       \
                ututil::refuse_if(right, #name " with f_matrix_ctrl", site);                                                        \
                const uint8_t pads[4] = {};                                                                                         \
                AscendC::LoadData3DParamsV2<T> params(pads, 0, 0, channels, k, m, kStart, mStart, stepW, stepH, tapsW, tapsH, spreadW, spreadH, \
                                                      transpose, false, {}, wide, tall);                                            \
                __builtin_memcpy(&params.padValue, &ututil::cube_registers.padding, sizeof(T));                                     \
                ututil::call(site, __NPU_ARCH__ == 3510 ? "LoadDataWithStride" : "LoadData", UTUTIL_AT(POSITION, dst), UTUTIL_AT(A1, src), params, false, true))
UTUTIL_C_WINDOWS(asc_copy_l12l0a, A2) UTUTIL_C_WINDOWS(asc_copy_l12l0b, B2)

// The product. The result's address may hold that of the bias in its high half.

UTUTIL_OFFER(ututil, multiply_at)
template <typename T, typename A, typename B>
void multiply_at(Site site, const char* name, T* dst, A* a, B* b, U16 m, U16 k, U16 n, uint8_t flag, bool option, bool fromTable, bool clear) {
    UTUTIL_MARK("multiplies");
    uint64_t both = reinterpret_cast<uint64_t>(dst), bias = (both - reinterpret_cast<uint64_t>(ub_base())) >> 21 ? both >> 32 : 0;
    AscendC::MmadParams params(m, n, k, flag, fromTable, clear);
    (__NPU_ARCH__ == 3510 ? params.disableGemv : params.kDirectionAlign) = option;
    auto result = UTUTIL_AT(CO1, bias ? (T*)uint64_t(uint32_t(both)) : dst);
    if (fromTable) call(site, name, result, UTUTIL_AT(A2, a), UTUTIL_AT(B2, b), UTUTIL_AT(C2, (T*)bias), params);
    else call(site, name, result, UTUTIL_AT(A2, a), UTUTIL_AT(B2, b), params);
}
#define UTUTIL_C_PRODUCT(name, parameters, ...) \
    UTUTIL_C_CALL(name, (typename T, typename A, typename B), (T* dst, A* a, B* b, ututil::U16 m, ututil::U16 k, ututil::U16 n, UTUTIL_SPREAD parameters), __VA_ARGS__)
#define UTUTIL_C_MMAD(name, Name) \
    UTUTIL_C_PRODUCT(name, (uint8_t flag, bool option, bool fromTable, bool clear), ututil::multiply_at(site, #Name, dst, a, b, m, k, n, flag, option, fromTable, clear))
UTUTIL_C_MMAD(asc_mmad, Mmad)
UTUTIL_C_PLAIN(asc_enable_hf32, (), AscendC::SetHF32Mode(true, site))
UTUTIL_C_PLAIN(asc_set_fp32_mode, (), AscendC::SetHF32Mode(false, site))
UTUTIL_C_PLAIN(asc_enable_hf32_trans, (uint32_t mode,), AscendC::SetHF32TransMode(mode != 0, site))
UTUTIL_C_PLAIN(asc_set_mmad_direction_m, (), AscendC::SetMMColumnMajor())
UTUTIL_C_PLAIN(asc_set_mmad_direction_n, (), AscendC::SetMMRowMajor())

// Out of L0C.

UTUTIL_C_PLAIN(asc_set_l0c_copy_prequant, (uint64_t word,), AscendC::SetFixpipePreQuantFlag(word, site))
UTUTIL_OFFER(, asc_set_l0c2gm_config)
inline void asc_set_l0c2gm_config(uint64_t relu, uint64_t words, bool unitFlag, UTUTIL_SITE) {
    auto& kept = ututil::cube_registers;
    kept.relu_at = relu, kept.words_at = words, kept.unit_flag = unitFlag;
    AscendC::SetFixPipeConfig(UTUTIL_AT(C2PIPE2GM, (uint64_t*)(words * 128)), unitFlag, site);
}
UTUTIL_OFFER(ututil, drain_at)
template <typename Params, typename Dst, typename U, typename... Options>
void drain_at(Site site, const Dst& dst, U* src, Params params, uint8_t flag, uint64_t mode, uint8_t relu, bool split, const char* format, Options... options) {
    refuse_if(relu > 1, "a copy from L0C with a relu_pre over 1", site);
    params.quantPre = QuantMode_t(mode), params.reluEn = relu, params.unitFlag = flag, params.isChannelSplit = split;
    call(site, "Fixpipe", dst, UTUTIL_AT(CO1, src), params, keyword("format", format), keyword("from_registers", true), options...);
}
#define UTUTIL_C_DRAIN(name, parameters, ...)                                                                                       \
    UTUTIL_C_CALL(name, (typename T, typename U),                                                                                   \
                  (T* dst, U* src, ututil::U16 n, ututil::U16 m, ututil::U32 dstStride, ututil::U16 srcStride, UTUTIL_SPREAD parameters), __VA_ARGS__)

#if __NPU_ARCH__ != 3510

UTUTIL_C_BLOCKS_BETWEEN(asc_copy_gm2l1, void*, UTUTIL_AT(A1, dst), ututil::in_gm(src))
UTUTIL_C_UNTYPED(asc_copy_l12gm, (void* dst, const void* src, UTUTIL_C_PIECES),
                 ututil::call(site, "DataCopy", ututil::in_gm(dst), UTUTIL_AT(A1, src), AscendC::DataCopyParams(count, length, srcGap, dstGap)))
UTUTIL_C_OF(asc_copy_gm2l1_nd2nz, (T* dst, const T* src, ututil::U16 count, ututil::U16 rows, ututil::U16 columns, ututil::U16 srcMatrix,
                                   ututil::U16 srcRow, ututil::U16 dstStrip, ututil::U16 dstRow, ututil::U16 dstMatrix),
            AscendC::DataCopy(UTUTIL_AT(A1, dst), ututil::in_gm(src), AscendC::Nd2NzParams(count, rows, columns, srcMatrix, srcRow, dstStrip, dstRow, dstMatrix), site))
UTUTIL_C_FILL(asc_fill_l0a, A2) UTUTIL_C_FILL(asc_fill_l0b, B2)

#define UTUTIL_C_FRACTALS(name, POSITION, from)                                                                                     \
    UTUTIL_C_CALL(name, (typename T, typename = std::enable_if_t<!std::is_void_v<T>>),                                              \
                  (T* dst, const T* src, ututil::U16 start, ututil::U8 repeats, ututil::U16 stride, ututil::U16 gap),               \
                  AscendC::LoadData(UTUTIL_AT(POSITION, dst), from, AscendC::LoadData2DParams(start, repeats, stride, 0, gap, false, 0), site))
UTUTIL_C_FRACTALS(asc_copy_gm2l0a, A2, ututil::in_gm(src)) UTUTIL_C_FRACTALS(asc_copy_gm2l0b, B2, ututil::in_gm(src))
UTUTIL_C_FRACTALS(asc_copy_l12l0a, A2, UTUTIL_AT(A1, src)) UTUTIL_C_FRACTALS(asc_copy_l12l0b, B2, UTUTIL_AT(B1, src))
UTUTIL_C_FRACTALS(asc_copy_gm2l1, A1, ututil::in_gm(src))
#define UTUTIL_C_SQUARES(name, POSITION)                                                                                            \
    UTUTIL_C_OF(name, (T* dst, T* src, ututil::U16 start, ututil::U8 repeats, ututil::U16 stride, ututil::U16 gap, bool falling, ututil::U16 innerGap), \
                AscendC::LoadDataWithTranspose(UTUTIL_AT(POSITION, dst), UTUTIL_AT(A1, src), {start, repeats, stride, gap, innerGap, falling}, site))
UTUTIL_C_SQUARES(asc_copy_l12l0a_trans, A2) UTUTIL_C_SQUARES(asc_copy_l12l0b_trans, B2)
UTUTIL_C_OF(asc_copy_l12l0b_sparse, (T* dst, T* src, const void* index, ututil::U16 start, ututil::U8 repeats),
            AscendC::LoadDataWithSparse(UTUTIL_AT(B2, dst), UTUTIL_AT(B1, src), UTUTIL_AT(B1, index), {start, repeats, 1, 0, 0, false, 0}, site))

UTUTIL_C_MMAD(asc_mmad_s4, Mmad)
#define UTUTIL_C_OFFSET_MMAD(name)                                                                                                  \
    UTUTIL_C_PRODUCT(name, (uint8_t offset, uint8_t, uint8_t flag, bool option, bool weightOffset, bool fromTable, bool clear),     \
                     ututil::refuse_if(offset || weightOffset, #name " with offsets", site); name(dst, a, b, m, k, n, flag, option, fromTable, clear, site))
UTUTIL_C_OFFSET_MMAD(asc_mmad) UTUTIL_C_OFFSET_MMAD(asc_mmad_s4)
UTUTIL_C_PRODUCT(asc_mmad_sparse, (uint8_t flag, bool fromTable, bool clear),
                 ututil::multiply_at(site, "MmadWithSparse", dst, a, b, m, k, n, flag, false, fromTable, clear))

UTUTIL_C_PLAIN(asc_set_l0c_copy_params, (ututil::U16 count, ututil::U16 srcMatrix, ututil::U16 dstMatrix,), AscendC::SetFixpipeNz2ndFlag(count, srcMatrix, dstMatrix, site))
UTUTIL_C_PLAIN(asc_get_l0c2gm_relu, (), uint64_t(uint8_t(ututil::cube_registers.relu_at)))
UTUTIL_C_PLAIN(asc_get_l0c2gm_prequant, (), uint64_t(uint8_t(ututil::cube_registers.words_at)))
UTUTIL_C_PLAIN(asc_get_l0c2gm_unitflag, (), ututil::cube_registers.unit_flag)
#define UTUTIL_C_FROM_L0C(name, to)                                                                                                 \
    UTUTIL_C_DRAIN(name, (uint8_t flag, uint64_t mode, uint8_t relu, bool split, bool toNd),                                        \
                   ututil::drain_at(site, to, src, AscendC::FixpipeParamsV220(n, m, srcStride, dstStride), flag, mode, relu, split, toNd ? "ROW_MAJOR" : "NZ"))
UTUTIL_C_FROM_L0C(asc_copy_l0c2gm, ututil::in_gm(dst)) UTUTIL_C_FROM_L0C(asc_copy_l0c2l1, UTUTIL_AT(A1, dst))

#else

// Strides run from one piece's start to the next one's, and the machine wants the gaps.
UTUTIL_OFFER(ututil, SignedPieces)
struct SignedPieces {
    int64_t blockCount, blockLen, srcStride, dstStride;
    UTUTIL_RECORD(DataCopyParams, blockCount, blockLen, srcStride, dstStride)
};
UTUTIL_C_UNTYPED(asc_copy_gm2l1, (void* dst, const void* src, uint32_t count, uint32_t length, uint8_t padMode, int64_t srcStride, int64_t dstStride),
                 ututil::refuse_if(padMode, "asc_copy_gm2l1 with a pad_func_mode", site);
                 ututil::call(site, "DataCopy", UTUTIL_AT(A1, dst), ututil::in_gm(src), ututil::SignedPieces{count, length, srcStride - length, dstStride - length}))
UTUTIL_C_OF(asc_copy_gm2l1, (T*, const T*, uint32_t, uint32_t, uint16_t, uint16_t, uint16_t, uint8_t, uint8_t), ututil::refuse_if(true, "asc_copy_gm2l1 of fractals", site))
UTUTIL_C_PLAIN(asc_set_gm2l1_pad, (uint32_t bits,), void(ututil::cube_registers.l1_padding = bits))
#define UTUTIL_C_SET_PAIR(name, pair) UTUTIL_C_PLAIN(name, (uint64_t first, uint64_t second,), void((ututil::cube_registers.pair[0] = first, ututil::cube_registers.pair[1] = second)))
UTUTIL_C_SET_PAIR(asc_set_gm2l1_loop_size, rounds) UTUTIL_C_SET_PAIR(asc_set_gm2l1_loop1_stride, strides[0]) UTUTIL_C_SET_PAIR(asc_set_gm2l1_loop2_stride, strides[1])
UTUTIL_C_OF(asc_copy_gm2l1_align, (T* dst, const T* src, ututil::U16 count, uint32_t bytes, uint8_t left, uint8_t right, bool constant, uint8_t, uint64_t srcStride, uint32_t dstStride),
            ututil::refuse_if(!constant && (left || right), "asc_copy_gm2l1_align that pads with the first element", site);
            const auto& kept = ututil::cube_registers;
            ututil::StridedCopy how(count, bytes, (left + right) * sizeof(T), srcStride, dstStride, site);
            for (uint64_t outer = 0; outer < kept.rounds[1]; outer++) for (uint64_t inner = 0; inner < kept.rounds[0]; inner++) {
                auto skip = [&](int side) { return inner * kept.strides[0][side] + outer * kept.strides[1][side]; };
                ututil::call(site, "DataCopyPad", UTUTIL_AT(A1, (T*)(uint64_t(dst) + skip(1))), ututil::in_gm((const T*)((const char*)src + skip(0))),
                             AscendC::DataCopyExtParams(count, bytes, how.gap_in_gm, how.gap_in_ub, 0),
                             AscendC::DataCopyPadParams(constant, left, right, kept.l1_padding), ututil::keyword("mode", how.mode));
            })

UTUTIL_C_PLAIN(asc_set_gm2l1_nz_para, (uint64_t bits,), void(ututil::cube_registers.into_nz = bits))
#define UTUTIL_C_INTO_NZ(name, Params)                                                                                              \
    UTUTIL_C_OF(name, (T* dst, const T* src, uint64_t lineBytes, uint8_t, ututil::U16 rows, uint32_t columns, uint64_t matrixBytes, bool smallC0), \
                ututil::refuse_if(smallC0, #name " with smallc0_en", site);                                                         \
                ututil::refuse_if((lineBytes | matrixBytes) % sizeof(T), #name " with a stride that splits an element", site);      \
                uint64_t nz = ututil::cube_registers.into_nz;                                                                       \
                AscendC::DataCopy(UTUTIL_AT(A1, dst), ututil::in_gm(src),                                                           \
                                  AscendC::Params(UTUTIL_C_FIELD(nz, 0), rows, columns, matrixBytes / sizeof(T), lineBytes / sizeof(T), \
                                                  UTUTIL_C_FIELD(nz, 2), UTUTIL_C_FIELD(nz, 1), UTUTIL_C_FIELD(nz, 3) * 32 / sizeof(T)), site))
UTUTIL_C_INTO_NZ(asc_copy_gm2l1_nd2nz, Nd2NzParams) UTUTIL_C_INTO_NZ(asc_copy_gm2l1_dn2nz, Dn2NzParams)

UTUTIL_C_BLOCKS_BETWEEN(asc_copy_ub2l1, void*, UTUTIL_AT(A1, dst), ututil::local(src))
UTUTIL_C_UNTYPED(asc_copy_l12ub, (void* dst, const void* src, bool subBlock, UTUTIL_C_PIECES),
                 ututil::call(site, "DataCopy", ututil::local(dst), UTUTIL_AT(A1, src), AscendC::DataCopyParams(count, length, srcGap, dstGap),
                              ututil::keyword("subBlockId", subBlock)))

#define UTUTIL_C_RECTANGLE(name, POSITION, transposed)                                                                              \
    UTUTIL_C_OF(name, (T* dst, T* src, ututil::U16 mStart, ututil::U16 kStart, ututil::U8 m, ututil::U8 k, ututil::Field<int16_t> srcStride, ututil::U16 dstStride), \
                AscendC::LoadData(UTUTIL_AT(POSITION, dst), UTUTIL_AT(A1, src), AscendC::LoadData2DParamsV2(mStart, kStart, m, k, srcStride, dstStride, transposed, 0), site))
// The scales of a matrix lie at a sixteenth of its address. asc_get_phy_buf_addr(0) may be added before the division or after.
UTUTIL_OFFER(ututil, scaled_matrix)
inline uint8_t* scaled_matrix(uint64_t scales) {
    uint64_t base = reinterpret_cast<uint64_t>(ub_base());
    return reinterpret_cast<uint8_t*>((scales < base ? scales : scales - base) * 16);
}
#define UTUTIL_C_LOADS(name, POSITION)                                                                                              \
    UTUTIL_C_RECTANGLE(name, POSITION, false) UTUTIL_C_RECTANGLE(name##_transpose, POSITION, true)                                  \
    UTUTIL_C_UNTYPED(name##_mx, (uint64_t dst, fp8_e8m0_t* src, ututil::U16 x, ututil::U16 y, ututil::U8 xStep, ututil::U8 yStep, ututil::U16 srcStride, ututil::U16 dstStride), \
                     ututil::call(site, "LoadDataScales", UTUTIL_AT(POSITION, ututil::scaled_matrix(dst)), UTUTIL_AT(A1, src),     \
                                  AscendC::LoadData2DMxParams{x, y, xStep, yStep, srcStride, dstStride}))
UTUTIL_C_LOADS(asc_copy_l12l0a, A2) UTUTIL_C_LOADS(asc_copy_l12l0b, B2)
UTUTIL_C_OF(asc_copy_l12l0b_trans, (T* dst, T* src, ututil::U16 start, ututil::U8 repeats, ututil::U16 stride, ututil::U16 gap, ututil::U16 dstInnerGap, ututil::U16 srcInnerGap),
            AscendC::LoadDataWithTranspose(UTUTIL_AT(B2, dst), UTUTIL_AT(B1, src), AscendC::LoadData2dTransposeParamsV2(start, repeats, stride, gap, dstInnerGap, srcInnerGap), site))

UTUTIL_C_MMAD(asc_mmad_mx, MmadMx)
UTUTIL_C_PLAIN(asc_enable_hif8, (), AscendC::SetCtrlSpr<45, 45>(1, site))
UTUTIL_C_PLAIN(asc_enable_fp8, (), AscendC::SetCtrlSpr<45, 45>(0, site))

UTUTIL_C_PLAIN(asc_set_l0c2gm_nz2nd, (ututil::U16 count, ututil::U16 srcMatrix, ututil::U32 dstMatrix,), AscendC::SetFixpipeNz2ndFlag(count, srcMatrix, dstMatrix, site))
UTUTIL_C_PLAIN(asc_set_l0c2gm_channel_para, (uint64_t bits,), void(ututil::cube_registers.rows_apart = bits >> 48))
#define UTUTIL_C_STAGES uint8_t clip, uint8_t flag, uint64_t mode, uint8_t relu, bool split, bool toNd, uint64_t postMode, uint8_t postRelu, bool postClip, \
                        uint8_t eltwise, bool antiquant, bool padC0
#define UTUTIL_C_FROM_L0C(name, to, before, ...)                                                                                    \
    UTUTIL_C_DRAIN(name, (UTUTIL_SPREAD before, UTUTIL_C_STAGES, bool broadcast, bool toDn),                                        \
                   ututil::refuse_if(clip || postMode || postRelu || postClip || eltwise || antiquant || padC0 || broadcast,        \
                                     #name " with clipping, padding, broadcast or a second stage", site);                           \
                   ututil::refuse_if(std::is_void_v<T>, #name " to 4-bit integers", site);                                          \
                   ututil::refuse_if(toDn && ututil::cube_registers.rows_apart > 1, #name " with a channel stride over 1", site);   \
                   ututil::drain_at(site, to, src, AscendC::FixpipeParamsArch3510<>(n, m, srcStride, dstStride), flag, mode, relu, split, \
                                    toNd ? "ROW_MAJOR" : toDn ? "COLUMN_MAJOR" : "NZ", ##__VA_ARGS__))
UTUTIL_C_FROM_L0C(asc_copy_l0c2gm, ututil::in_gm(dst), (uint8_t))
UTUTIL_C_FROM_L0C(asc_copy_l0c2l1, UTUTIL_AT(A1, dst), (uint8_t))
UTUTIL_C_FROM_L0C(asc_copy_l0c2ub, ututil::local(dst), (uint8_t dual, bool subBlock), ututil::keyword("dualDstCtl", dual), ututil::keyword("subBlockId", subBlock))
UTUTIL_C_DRAIN(asc_copy_l0c2l1, (UTUTIL_C_STAGES),
               asc_copy_l0c2l1(dst, src, n, m, dstStride, srcStride, 0, clip, flag, mode, relu, split, toNd, postMode, postRelu, postClip, eltwise, antiquant, padC0, false, false, site))

#endif
