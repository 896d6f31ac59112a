"""What ututil must know of a chip. Other code asks for a trait by name, and never which family it is."""

import msgspec

KIB = 1024
MIB = 1024 * KIB


class Chip(msgspec.Struct, frozen=True, kw_only=True):
    """No field has a default, so a new family must answer every question."""

    name: str
    family: str  # the column of the tables in instructions/support.py
    soc: str  # as an OpDef's AddConfig takes it
    arch_folders: tuple[str, ...]  # where a project keeps code for this family alone
    cce_aicore: int  # the value of __CCE_AICORE__
    npu_arch: int  # the value of __NPU_ARCH__
    vector_macros: tuple[str, ...]  # what the device compiler defines for a core that runs vector code
    cube_macros: tuple[str, ...]
    casts_unsigned_to_float: bool  # the device compiler takes such a cast of a scalar, and the reverse

    # Cores, and memories in bytes
    cube_cores: int
    vector_cores: int  # cores that can run a vector kernel
    split_cores: bool  # cube and vector units are separate cores, one to two
    cores_share: bool  # a cube core can write to its vector cores' UB, and they to its L1
    ub: int  # that kernels may use
    ub_reserve: int  # lies above that, for the library and the stacks of vector functions
    ssbuf: int  # for scalars that the cores of a block pass to each other
    l1: int
    l0a: int
    l0b: int
    l0c: int
    fixpipe_buffer: int  # FB, for the scales of Fixpipe
    bias_table: int
    system_workspace: int

    # Synchronisation
    event_ids: int  # for each pair of pipes; a queue's buffer holds one while it is queued or freed
    queues_by_mutex: bool  # a vector core's queues lock their buffers, and take no event ids
    vector_in_order: bool  # vector calls need no barrier between them
    cross_core_modes: tuple[int, ...]  # of CrossCoreSetFlag, where cores are split
    cross_core_wait_by_pipe: bool  # CrossCoreWaitFlag heeds its mode and pipe; otherwise the whole core waits

    # Copies
    has_copy_pad: bool  # DataCopyPad
    nd_to_nz_through_ub: bool  # the vector unit rearranges a copy to L1, in the last 8 KiB of UB
    copy_pad_compacts: bool  # it has PaddingMode::Compact
    is_pad_fills_tail: bool  # isPad alone pads with the value, without left or right padding
    bias_copy_block: int  # the bytes in which a copy to the bias table counts
    quant_copy_block: int  # and a copy to the quantisation table

    # The vector unit
    one_overflow_mode: bool  # a kernel starts with one overflow mode for all casts
    flushes_subnormals: bool  # in Exp, Div and their like, unless their config asks to keep them
    exact_reciprocal: bool  # otherwise Reciprocal and Rsqrt are estimates
    bitwise_counts_16_bits: bool  # And and Or count 16-bit lanes whatever the type
    deq_scale_must_be_set: bool  # a Cast from int32 to half needs SetDeqScale
    mask_in_hardware: bool  # every vector call works through the mask register, its count form too
    registers_in_software: bool  # the compare register and the accumulator are the library's variables
    masks_pass_through_ub: bool  # the scalar unit puts a pattern of bits into UB for the call
    counts_in_counter_mode: bool  # count forms do; otherwise they are masked calls, or set no mask
    brcb_in_software: bool  # Brcb goes through the scalar unit or the last 8 KiB of UB
    reduce_orders: tuple[str, ...]  # of ReduceOrder
    compare_heeds_mask: bool  # otherwise it compares whole repeats
    int32_compares_eq_only: bool
    nan_is_unequal: bool  # NE is true where a side is NaN, as in IEEE 754
    select_needs_scratch: bool  # two modes of Select take UB that the kernel left free
    gather_mask_counts_all_repeats: bool  # in counter mode; otherwise the count is of each repeat
    block_reduce_fills_masked: bool  # a wholly masked data block gives the neutral value, not nothing
    half_neutral_is_finite: bool  # that value is 65504 rather than infinity
    reduce_sum_in_turn: bool  # ReduceSum by count adds its repeats one after another, and needs no scratch
    reduce_sum_heeds_is_set_mask: bool  # otherwise it always sets the mask
    sorts_proposals: bool  # sort records are proposals of eight elements, not pairs of score and index
    library_in_registers: bool  # library calls and whole reductions need no scratch, and may work in place
    library_scratch_known: bool  # its library is the one whose least scratch sizes we have
    row_reduce_needs_padding: bool  # rows of whole data blocks; otherwise the shape is taken as it is

    # The cube unit
    cube_types: tuple[str, ...]  # left, right and accumulator
    hf32_fraction_bits: int
    has_matmul_object: bool
    matmul_pads_ub_rows: bool  # each row of an ND operand in UB starts a data block
    has_fixpipe: bool  # otherwise DataCopy drains L0C through the vector unit
    fixpipe_has_barrier: bool  # each call waits for the earlier ones; otherwise only one with scales
    fixpipe_params_3510: bool  # a copy from L0C to rows means FixpipeParamsArch3510
    l0a_by_columns: bool  # L0A holds fractals column after column, not row after row
    can_disable_gemv: bool
    load_heeds_dst_gap: bool  # of LoadData2DParams
    has_load_2d_v2: bool
    fill_heeds_blocks: bool  # InitConstValue heeds blockNum and dstGap; otherwise a repeat is one fractal
