// Chooses a TCubeTiling that meets the documented constraints. It is our choice of blocks, not the vendor's.
// Both matmul_tiling.h and matmul.py call this, so it needs nothing else of the host's headers.
#pragma once

#include "kernel_tiling/kernel_tiling.h"

namespace ututil::matmul {

// matmul.py fills this in order. A size of -1 is left to the plan.
struct Request {
    struct Side {
        int32_t length = -1, whole = -1, single = -1, base = -1, align = -1, least = -1, most = -1;
    } m, n, k;
    int32_t whole_kb = -1, cores = 1;
    int32_t bits = 16, result_in_ub = 0, bias = 0, n_first = 0;
    int32_t l1 = 0, l0a = 0, l0b = 0, l0c = 0, ub = 0, bias_table = 0;
    int32_t a_on_chip = 0, b_on_chip = 0;  // such a matrix is one core's already, and is not split
};

constexpr int64_t SIDE = 16;
constexpr int64_t pieces(int64_t length, int64_t piece) { return (length + piece - 1) / piece; }
constexpr int64_t round_up(int64_t length, int64_t unit) { return pieces(length, unit) * unit; }
constexpr int64_t lesser(int64_t a, int64_t b) { return a < b ? a : b; }

// One core's share of a side that is cut into at most `parts`, in whole base blocks if those are fixed.
constexpr int64_t share(const Request::Side& side, int64_t parts, int64_t unit)
{
    if (side.single > 0) return side.single;
    int64_t length = round_up(pieces(side.length, parts), side.base > 0 ? side.base : unit);
    if (side.most > 0) length = lesser(length, side.most);
    if (length < side.least) length = side.least;
    return lesser(side.align > 0 ? round_up(length, side.align) : length, side.length);
}

// The largest base up to `limit` that leaves no tail, if that is not much smaller; else the limit.
constexpr int64_t base_of(const Request::Side& side, int64_t single, int64_t limit, int64_t unit)
{
    if (side.base > 0) return side.base;
    limit = lesser(limit < unit ? unit : limit / unit * unit, round_up(single, unit));
    for (int64_t base = limit; 2 * base >= limit && base >= unit; base -= unit) {
        if (single % base == 0) return base;
    }
    return limit;
}

// Least work for the busiest core, where a split with tails must halve that to win; then least to load.
// A core with one column of tiles loads B only once. Of equals, M is split.
constexpr void split(const Request& request, int64_t unit, TCubeTiling& tiling)
{
    int64_t least_work = INT64_MAX, least_load = 0;
    for (int64_t down = 1; down <= (request.a_on_chip ? 1 : request.cores); down++) {
        for (int64_t across = 1; across <= (request.b_on_chip ? 1 : request.cores / down); across++) {
            int64_t m = share(request.m, down, unit), n = share(request.n, across, unit);
            int64_t work = m * n * (request.m.length % m || request.n.length % n ? 2 : 1);
            int64_t load = n == request.n.base ? 0 : m + n;
            if (work > least_work || (work == least_work && load > least_load)) continue;
            least_work = work, least_load = load, tiling.singleCoreM = m, tiling.singleCoreN = n;
        }
    }
    int64_t shares = pieces(request.m.length, tiling.singleCoreM) * pieces(request.n.length, tiling.singleCoreN);
    tiling.usedCoreNum = lesser(shares, request.cores);
}

// Returns why there is no tiling, or null.
constexpr const char* plan(Request request, TCubeTiling& tiling)
{
    Request::Side* sides[] = {&request.m, &request.n, &request.k};
    for (Request::Side* side : sides) {
        if (side->length == -1) side->length = side->whole;
        if (side->whole == -1) side->whole = side->length;
        if (side->length <= 0) return "M, N and K must be positive";
        if (side != &request.k && side->base > 0 && side->base % SIDE) return "baseM and baseN must be multiples of 16";
    }
    if (request.cores < 1 || request.cores > 1024) return "the core count must be from 1 to 1024";
    int64_t block = 256 / request.bits, unit = block > SIDE ? block : SIDE;

    tiling = {};
    tiling.M = request.m.whole, tiling.N = request.n.whole, tiling.Ka = request.k.whole;
    tiling.Kb = request.whole_kb > 0 ? request.whole_kb : request.k.whole;
    tiling.singleCoreK = request.k.single > 0 ? request.k.single : request.k.length;
    // As in the vendor's library, one core takes a result that has no more fractals than there are cores.
    bool is_free = request.m.single <= 0 && request.n.single <= 0 && request.m.most <= 0 && request.n.most <= 0;
    if (is_free && pieces(request.m.length, SIDE) * pieces(request.n.length, SIDE) <= request.cores) request.cores = 1;
    split(request, unit, tiling);
    if (request.m.base > round_up(request.m.length, SIDE) || request.n.base > round_up(request.n.length, unit)) {
        return "a fixed baseM or baseN is larger than the matrix";
    }

    // A tile that goes to UB leaves the kernel room for two more like it.
    int64_t room = lesser(request.l0c, request.result_in_ub ? request.ub / 3 : request.l0c) / 4;
    int64_t widest = lesser(256, request.bias ? request.bias_table / 4 : 256);
    int64_t narrowest = request.n.base > 0 ? request.n.base : unit;
    tiling.baseM = base_of(request.m, tiling.singleCoreM, lesser(128, room / narrowest), SIDE);
    tiling.baseN = base_of(request.n, tiling.singleCoreN, lesser(widest, room / tiling.baseM), unit);
    int64_t result = int64_t(tiling.baseM) * tiling.baseN * 4;
    if (result > request.l0c) return "baseM x baseN does not fit L0C";
    if (request.bias && tiling.baseN * 4 > request.bias_table) return "baseN values of bias do not fit the bias table";

    int64_t l1 = request.l1 - (request.bias ? tiling.baseN * 4 : 0);
    int64_t deepest = lesser(lesser(request.l0a / tiling.baseM, request.l0b / tiling.baseN), l1 / (tiling.baseM + tiling.baseN));
    deepest = deepest * 8 / request.bits;
    // A fixed baseK is only a wish, as in the vendor's library.
    if (request.k.base > deepest || request.k.base % unit) request.k.base = -1;
    tiling.baseK = base_of(request.k, tiling.singleCoreK, deepest / 2, unit);
    if (tiling.baseK > deepest) return "baseM and baseN leave no room for any baseK in L0A, L0B and L1";

    int64_t left = int64_t(tiling.baseM) * tiling.baseK * request.bits / 8;
    int64_t right = int64_t(tiling.baseN) * tiling.baseK * request.bits / 8;
    tiling.dbL0A = 2 * left <= request.l0a ? 2 : 1;
    tiling.dbL0B = 2 * right <= request.l0b ? 2 : 1;
    tiling.dbL0C = 2 * result <= request.l0c ? 2 : 1;
    tiling.stepM = tiling.stepN = tiling.stepKa = tiling.stepKb = 1;
    tiling.depthA1 = tiling.depthB1 = 2 * (left + right) <= l1 ? 2 : 1;
    tiling.isBias = request.bias, tiling.iterateOrder = request.n_first;
    tiling.transLength = request.result_in_ub ? result : 0;
    tiling.shareL1Size = (left + right) * tiling.depthA1 + request.l1 - l1, tiling.shareL0CSize = result * tiling.dbL0C;
    tiling.batchM = tiling.batchN = tiling.singleBatchM = tiling.singleBatchN = 1;
    return nullptr;
}

}  // namespace ututil::matmul
