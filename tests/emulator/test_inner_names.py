"""Names from the inner headers, which a kernel gets only if it uses them and has none of its own."""

import numpy as np

from tests.emulator.harness import errors, run_cpp, run_python


def values_of(tmp_path, declarations, expressions, **options):
    source = f"""{declarations}
        __global__ __aicore__ void k(GM_ADDR z) {{
            int64_t values[] = {{{", ".join(expressions)}}};
            for (int i = 0; i < {len(expressions)}; i++) ((__gm__ int64_t*)z)[i] = values[i];
        }}"""
    result = run_cpp(tmp_path, source, {}, {"z": ("int64", len(expressions))}, **options)
    assert result.findings == []
    return dict(zip(expressions, result.outputs["z"].tolist(), strict=True))


def test_inner_names_and_a_kernels_own_of_the_same_spelling(tmp_path):
    declarations = """
        #include "std/algorithm.h"
        #include "tiling/template_argument.h"
        constexpr int PAD_SIZE = 99;
        enum { HALF_FACTOR = 98 };
        struct Mine { __aicore__ static int CeilDiv(int a) { return 97; } };
        inline [host, aicore] int Older() { int aicore = 1, table[] = {0, 96}; return table[aicore]; }
        template <typename T> __aicore__ int Copy(const LocalTensor<T>&, const LocalTensor<T>&, uint32_t) {
            return 95;
        }
        DataCopyPadExtParams pad = {false, 0, 0, 1.0};
    """
    expected = {
        "PAD_SIZE": 99,
        "HALF_FACTOR": 98,
        "Mine::CeilDiv(1)": 97,
        "Older()": 96,
        "Copy(LocalTensor<half>(), LocalTensor<half>(), 1)": 95,
        "sizeof(pad.paddingValue)": 8,
        "CeilDiv(33, 16)": 3,
        "Align(33, 16)": 48,
        "AlignDown(33, 16)": 32,
        "CeilAlign(uint64_t(33), 16)": 48,
        "CeilAlign(70000, 64)": 70016,
        "FLOAT_NUM_PER_BLK + INVALID_TEVENTID": 7,
        "Std::ceil_align(17, 8)": 24,
        "TOTAL_VEC_LOCAL_SIZE": 184 * 1024,
        "TOTAL_L0C_SIZE": 128 * 1024,
        "SizeOfBits<int4b_t>::value": 4,
        "AuxGetC0Size<half>()": 16,
        "SupportBytes<float, 2, 4>()": 1,
        "Std::IsSame<int, float>::value": 0,
        "PhyPosIsL1(TPosition::C1)": 1,
        "PhyPosIsUB(TPosition::CO2)": 0,
        "GetffstMsg(2, 5)": 0x521,
        "clz(0xF0)": 56,
        "bcnt1(0xF1)": 5,
        "bcnt0(0xF1)": 59,
        "sff1(0xF0)": 4,
        "sff0(0x7)": 3,
        "FORMAT_NCDHW": 30,
    }
    assert values_of(tmp_path, declarations, list(expected)) == expected


def test_the_950s_raw_copies_count_strides_from_start_to_start(tmp_path):
    source = """
        template <typename T> struct Holder {  // its constant must link
            static constexpr FixpipeConfig config = {CO2Layout::ROW_MAJOR, true};
            __aicore__ void Drain() {
                LocalTensor<float> none;
                Fixpipe<float, float, config>(none, none, FixpipeParamsV220());
            }
        };
        __global__ __aicore__ void k(GM_ADDR x, GM_ADDR z, GM_ADDR last) {
        #ifdef __clang__  // g++ 12 crashes on such a constant
            if (!x) Holder<int>().Drain();
        #endif
            auto ub = (__ubuf__ uint8_t*)get_imm(0);
            copy_gm_to_ubuf_align_v2(ub, x, 0, 3, 5, 0, 0, false, 0, 10, 64);
            copy_gm_to_ubuf_align_v2(ub + 256, x, 0, 2, 4, 0, 0, false, 0, 10, 4);
            pipe_barrier(PIPE_ALL);
            copy_ubuf_to_gm_align_v2(z, ub, 0, 3, 5, 0, 5, 64);
            int64_t copied;
            copy_data_align64((uint8_t*)&copied, ub + 256, 8);
            *(__gm__ int64_t*)last = copied;
        }
    """
    x = np.arange(32, dtype=np.uint8)
    result = run_cpp(tmp_path, source, {"x": x}, {"z": ("uint8", 15), "last": ("uint8", 8)}, soc="950")
    assert errors(result) == []
    assert result.outputs["z"].tolist() == x[:30].reshape(3, 10)[:, :5].ravel().tolist()
    assert result.outputs["last"].tolist() == [0, 1, 2, 3, 10, 11, 12, 13]


def test_a_later_namespace_does_not_hide_a_call_from_an_earlier_template(tmp_path):
    declarations = """
        template <typename T> __aicore__ int64_t Bits(T value) { return CountLeadingZero(value); }
        namespace CountLeadingZero {}
    """
    assert values_of(tmp_path, declarations, ["Bits(1)"]) == {"Bits(1)": 63}


def test_scalar_atomics_of_several_cores_and_limits_that_fill_a_tensor(tmp_path):
    source = """
        __global__ __aicore__ void k(GM_ADDR counts, GM_ADDR z, GM_ADDR limits) {
            auto at = (__gm__ uint32_t*)counts, seen = (__gm__ uint32_t*)z + 32 * GetBlockIdx();
            if (!GetBlockIdx()) for (int i = 0; i < 6; i++) WriteGmByPassDCache(at + i, 6);
            SyncAll();
            seen[0] = AtomicAdd(at, 10);
            AtomicMax(at + 1, 5 + GetBlockIdx());
            AtomicMin<uint32_t>(at + 2, 5 + GetBlockIdx());
            seen[1] = AtomicExch(at + 3, 8);
            seen[2] = AtomicCas(at + 4, 6, 9);
            AtomicCas(at + 5, 7, 9);
            for (int i = 3; i < 32; i++) seen[i] = 0;
            if (GetBlockIdx()) return;
            LocalTensor<float> filled(TPosition::VECCALC, 0, 8);
            GlobalTensor<float> out;
            out.SetGlobalBuffer((__gm__ float*)limits);
            NumericLimits<float>::NegativeInfinity(filled, 8);
            PipeBarrier<PIPE_ALL>();
            DataCopy(out, filled, 8);
        }
    """
    outputs = {"counts": ("uint32", 6), "z": ("uint32", (3, 32)), "limits": ("float32", 8)}
    result = run_cpp(tmp_path, source, {}, outputs, soc="950", block_dim=3)
    assert result.findings == []
    z = result.outputs["z"]
    assert result.outputs["counts"].tolist() == [36, 7, 5, 8, 9, 6]
    assert np.sort(z[:, :3], axis=0).T.tolist() == [[6, 16, 26], [6, 8, 8], [6, 9, 9]]
    assert (result.outputs["limits"] == -np.inf).all()


def test_scalar_atomics_have_their_chip_and_types(tmp_path):
    source = "def kernel(x):\n    ac.AtomicExch(x, 1)"
    for soc, dtype in (("910B1", np.uint32), ("950", np.float32)):
        result = run_python(tmp_path, source, {"x": np.ones(8, dtype)}, {}, soc=soc)
        assert ("invalid-argument", "ac.AtomicExch(x, 1)") in errors(result)


def test_every_turn_of_every_core_draws_its_own_ticket(tmp_path):
    source = """
        __global__ __aicore__ void k(GM_ADDR next, GM_ADDR sums) {
            if (!GetBlockIdx()) WriteGmByPassDCache((__gm__ int64_t*)next, 0);
            SyncAll();
            int64_t sum = 0;
            for (int i = 0; i < 100; i++) sum += AtomicAdd((__gm__ int64_t*)next, 1);
            WriteGmByPassDCache((__gm__ int64_t*)sums + GetBlockIdx(), sum);
        }
    """
    result = run_cpp(
        tmp_path, source, {}, {"next": ("int64", 1), "sums": ("int64", 6)}, soc="950", block_dim=6
    )
    assert (result.outputs["next"][0], result.outputs["sums"].sum()) == (600, sum(range(600)))
