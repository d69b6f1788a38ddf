// Gauss-Jordan over GF(p) by one block, 32 columns at a time. One warp finds the strip's pivots and their
// block's inverse. Then a lane keeps 8 bytes of each pivot row in registers, and goes down its warp's band of
// rows with sums that are reduced once. Speed: integer multiplications, if other blocks fill in for the
// search.
#pragma once

#include "core/kernels/small_echelon.h"
#include "cuda/elim/residues.cuh"

// Rows of different halves of a warp meet different banks.
template <typename Word>
using Square = Word[WARP][WARP + 16 / sizeof(Word)];

// At the start of the block's dynamic shared memory. A square for each warp follows it. The first holds the
// reduced pivot rows as they are found, and then their block's inverse.
template <typename Word>
struct alignas(16) ResidueStrip {
    int rows[WARP];       // of the pivots, as they were found
    int row_of_col[WARP]; // any row, for a column without a pivot, whose factors are 0
    unsigned pivots;
    int first_free;              // row
    Word numerator, denominator; // of the product of all pivots so far
};

// Rows of e.m start at multiples of 32 entries.
template <typename Sum, typename Word = typename Sum::Word>
struct ResidueBlock {
    static constexpr int OWN = 8 / sizeof(Word); // a lane's columns, and a warp's rows at a time
    struct alignas(8) Entries {
        Word of[OWN];
    };
    const small_echelon &e;
    int cols; // that may hold pivots
    bool clears_above;

    static __device__ ResidueStrip<Word> &strip() {
        return *dynamic_shared<ResidueStrip<Word>>();
    }
    static __device__ Square<Word> *squares() {
        return reinterpret_cast<Square<Word> *>(&strip() + 1);
    }
    static int64_t shared_bytes(int threads) {
        return sizeof(ResidueStrip<Word>) + threads / WARP * sizeof(Square<Word>);
    }
    __device__ Word *entry(int row, int col) const {
        return static_cast<Word *>(e.m.data) + (row * static_cast<int>(e.m.stride) + col);
    }

    // Takes the free rows in order. Each is reduced by the pivot rows so far, and its first entry that is
    // left becomes a pivot. A lane has a column. To divide only once, all pivot rows are kept times `scale`.
    __device__ void find_pivots(int col) const {
        Scaled<Word> scaled(e.prime.value);
        Square<Word> &basis = squares()[0];
        auto wanted = static_cast<unsigned>(low_bits(cols - col));
        int lane = lane_id();
        unsigned pivots = 0;
        int count = 0;
        int own_col = 0; // of the lane-th pivot
        Word scale = 1;
        Word total = lane == 0 ? strip().numerator : strip().denominator;
        int first_free = strip().first_free;
        for (int top = first_free; top < e.m.rows && pivots != wanted; top += WARP) {
            unsigned free_rows =
                __ballot_sync(ALL_LANES, top + lane < e.m.rows && e.col_of_row[top + lane] == NO_PIVOT);
            first_free += first_free < top ? 0 : free_rows ? __ffs(free_rows) - 1 : WARP;
            auto load_first = [&](unsigned rows) {
                return rows && col + lane < cols ? *entry(top + __ffs(rows) - 1, col + lane) : 0;
            };
            for (Word next = load_first(free_rows); free_rows && pivots != wanted;
                 free_rows &= free_rows - 1) {
                Word given = next;
                next = load_first(free_rows & (free_rows - 1));
                if (!__any_sync(ALL_LANES, given != 0))
                    continue;
                Sum sum;
                sum.add(pivots >> lane & 1 ? 0 : given, scale);
                Word factors = negated(__shfl_sync(ALL_LANES, given, own_col), e.prime);
#pragma unroll 4
                for (int k = 0; k < count; k++)
                    sum.add(__shfl_sync(ALL_LANES, factors, k), basis[k][lane]);
                Word reduced = sum.reduce(e.prime);
                int found = __ffs(__ballot_sync(ALL_LANES, reduced != 0) & ~pivots) - 1;
                if (found < 0)
                    continue;
                Word pivot = __shfl_sync(ALL_LANES, reduced, found);
                reduced = lane == found ? scale : reduced;
                factors = lane < count ? basis[lane][found] : 0;
                __syncwarp();
#pragma unroll 4
                for (int k = 0; k < count; k++)
                    basis[k][lane] = scaled.cross(lane == found ? 0 : pivot, basis[k][lane],
                                                  __shfl_sync(ALL_LANES, factors, k), reduced);
                basis[count][lane] = scaled.product(scale, reduced);
                total = scaled.product(total, lane == 0 ? pivot : scale);
                scale = scaled.product(scale, pivot);
                if (lane == count) {
                    own_col = found;
                    strip().rows[count] = top + __ffs(free_rows) - 1;
                }
                pivots |= 1U << found;
                count++;
                __syncwarp();
            }
        }
        Word divisor = count > 0 ? scaled.divisor(scale) : 0;
        for (int k = 0; k < count; k++)
            basis[k][lane] = pivots >> lane & 1 ? scaled.product(basis[k][lane], divisor) : 0;
        strip().row_of_col[lane] = count > 0 ? strip().rows[0] : 0;
        __syncwarp();
        if (lane < count) {
            strip().row_of_col[own_col] = strip().rows[lane];
            e.col_of_row[strip().rows[lane]] = col + own_col;
            e.row_of_col[col + own_col] = strip().rows[lane];
        }
        if (lane == 0) {
            strip().pivots = pivots;
            strip().first_free = first_free;
        }
        if (lane < 2)
            (lane == 0 ? strip().numerator : strip().denominator) = total;
    }

    // 32 columns from `first` on. If `finishes`, the pivot rows are multiplied by their block's inverse.
    // Otherwise so many rows from `top` on, but for those that are spared, get their factors' multiples of
    // them.
    __device__ void update(int first, bool finishes, int top, int rows, unsigned spared) const {
        int own = first + lane_id() % (WARP / OWN) * OWN;
        Entries pivot_rows[WARP];
#pragma unroll
        for (int k = 0; k < WARP; k++)
            pivot_rows[k] = *reinterpret_cast<Entries *>(entry(strip().row_of_col[k], own));
        __syncwarp();
        auto load_old = [&](int i) {
            return finishes || i >= rows ? Entries{} : *reinterpret_cast<Entries *>(entry(top + i, own));
        };
        const Square<Word> &factors = squares()[finishes ? 0 : warp_id()];
        Entries next = load_old(lane_id() / (WARP / OWN));
#pragma unroll 1
        for (int i = lane_id() / (WARP / OWN); i < rows; i += OWN) {
            Sum sums[OWN];
#pragma unroll
            for (int j = 0; j < OWN; j++)
                sums[j] = Sum(next.of[j]);
            next = load_old(i + OWN);
            constexpr int PIECE = 16 / sizeof(Word);
#pragma unroll
            for (int k = 0; k < WARP; k += PIECE) {
                alignas(16) Word piece[PIECE];
                copy_aligned<PIECE>(piece, &factors[i][k]);
#pragma unroll
                for (int j = 0; j < PIECE * OWN; j++)
                    sums[j % OWN].add(piece[j / OWN], pivot_rows[k + j / OWN].of[j % OWN]);
            }
            Entries updated;
#pragma unroll
            for (int j = 0; j < OWN; j++)
                updated.of[j] = sums[j].reduce(e.prime);
            if (!(spared >> i & 1))
                *reinterpret_cast<Entries *>(entry(finishes ? strip().rows[i] : top + i, own)) = updated;
        }
    }

    // The warp's square gets the factors of so many rows. Returns those that are this strip's pivot rows.
    __device__ unsigned load_factors(int col, unsigned pivots, int top, int rows) const {
        constexpr int AT_ONCE = 8;
        __syncwarp();
        for (int first = 0; first < rows; first += AT_ONCE) {
            Word loaded[AT_ONCE];
#pragma unroll
            for (int i = 0; i < AT_ONCE; i++)
                loaded[i] = *entry(top + min(first + i, rows - 1), col + lane_id());
#pragma unroll
            for (int i = 0; i < AT_ONCE; i++)
                squares()[warp_id()][first + i][lane_id()] =
                    pivots >> lane_id() & 1 ? negated(loaded[i], e.prime) : 0;
        }
        __syncwarp();
        return __ballot_sync(ALL_LANES, lane_id() < rows && e.col_of_row[top + lane_id()] >= col);
    }

    // It begins and ends with a barrier, and returns the rank.
    __device__ int eliminate() const {
        int warps = blockDim.x / WARP;
        int width = static_cast<int>(e.m.cols);
        int rank = 0;
        if (threadIdx.x == 0) {
            strip().first_free = 0;
            strip().numerator = strip().denominator = 1;
        }
        __syncthreads();
        for (int col = 0; col < cols && rank < e.m.rows; col += WARP) {
            if (warp_id() == 0)
                find_pivots(col);
            __syncthreads();
            unsigned pivots = strip().pivots;
            rank += __popc(pivots);
            bool has_free_cols = pivots != static_cast<unsigned>(low_bits(width - col));
            int least = clears_above && has_free_cols ? col : col + WARP;
            int top = clears_above ? 0 : strip().first_free;
            int band = (static_cast<int>(e.m.rows) - top + OWN * warps - 1) / (OWN * warps) * OWN;
            top += warp_id() * band;
#pragma unroll 1
            for (int turn = 0; turn < 2; turn++) {
                bool finishes = turn == 0;
                int end = finishes ? __popc(pivots) : min(top + band, static_cast<int>(e.m.rows));
#pragma unroll 1
                for (int row = finishes ? 0 : top; row < end && pivots && least < width; row += WARP) {
                    int rows = min(end - row, WARP);
                    unsigned spared = finishes ? 0 : load_factors(col, pivots, row, rows);
#pragma unroll 1
                    for (int first = least + (finishes ? warp_id() * WARP : 0);
                         first < width && __popc(spared) < rows; first += finishes ? warps * WARP : WARP)
                        update(first, finishes, row, rows, spared);
                }
                __syncthreads();
            }
        }
        return rank;
    }

    // Without the permutation's sign.
    __device__ uint64_t pivot_product() const {
        Scaled<Word> scaled(e.prime.value);
        return scaled.product(strip().numerator, scaled.divisor(strip().denominator));
    }
};
