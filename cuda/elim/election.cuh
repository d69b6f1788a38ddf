// How the blocks of a strip kernel agree on a pivot row, once per column. Every thread calls `winner` with
// its block's best offer. Buffers alternate between columns: no block can get two ahead of another.
#pragma once

#include "cuda/elim/strip.cuh"
#include "cuda/hopper.cuh"

constexpr int MOST_CLUSTER_BLOCKS = 16;

template <typename T>
struct LoneElection {
    __device__ void open() {}
    __device__ void close() {}
    __device__ const Offer<T> &winner(const Offer<T> &own, int, int, uint64_t *) {
        return own;
    }
};

// Each block writes its offer into the shared memory of all the others.
template <typename T>
struct ClusterElection {
    Offer<T> offers[2][MOST_CLUSTER_BLOCKS];
    Doorbell bells[2];

    __device__ void open() {
        if (threadIdx.x < 2)
            bells[threadIdx.x].install();
        __syncwarp();
        cluster_arrive();
        cluster_wait();
    }

    __device__ void close() {
        cluster_arrive();
        cluster_wait();
    }

    __device__ const Offer<T> &winner(const Offer<T> &own, int step, int, uint64_t *) {
        Doorbell &bell = bells[step % 2];
        Offer<T> &place = offers[step % 2][blockIdx.x];
        auto part = bits_of(own.part_of_lane());
        uint64_t header = uint64_t{static_cast<unsigned>(own.row)} << 32 | own.strength;
        for (int block = warp_id(); block < static_cast<int>(gridDim.x); block += blockDim.x / WARP) {
            bell.send(block, &place.part_of_lane(), part);
            if (lane_id() == 0)
                bell.send(block, &place.strength, header);
        }
        if (threadIdx.x == 0)
            bell.expect(gridDim.x * (sizeof place.entries + sizeof header));
        bell.wait(step / 2);
        return best_offer(offers[step % 2], gridDim.x);
    }
};

// Offers go through global memory, as words of 32 bits of data and the column's number, so that a reader sees
// in the word itself that it has arrived. That takes no fence, and is faster than a grid barrier.
template <typename T>
struct GridElection {
    static constexpr int HALVES = sizeof(Part<T>) / 4;
    static constexpr int WORDS = (HALVES + 1) * WARP; // per offer: entries, then the row
    Offer<T> chosen[2];

    static int64_t mailbox_words(int64_t blocks) {
        return 2 * blocks * (WORDS + 1);
    }

    __device__ void open() {}
    __device__ void close() {}

    __device__ static void post(volatile uint64_t *word, uint64_t tag, unsigned data) {
        *word = tag << 32 | data;
    }

    __device__ static int best_block(const volatile uint64_t *strengths, uint64_t tag, unsigned &strength) {
        int best = 0;
        strength = 0;
        for (int block = lane_id(); block < static_cast<int>(gridDim.x); block += WARP) {
            uint64_t word;
            while ((word = strengths[block]) >> 32 != tag) {
            }
            best = static_cast<unsigned>(word) > strength ? block : best;
            strength = max(strength, static_cast<unsigned>(word));
        }
        int lane = strongest_lane(strength);
        strength = __shfl_sync(ALL_LANES, strength, lane);
        return __shfl_sync(ALL_LANES, best, lane);
    }

    __device__ void vote(const Offer<T> &own, int col, volatile uint64_t *mailbox) {
        uint64_t tag = col + 1;
        volatile uint64_t *strengths = mailbox + col % 2 * gridDim.x;
        volatile uint64_t *offers = mailbox + gridDim.x * (2 + col % 2 * WORDS) + lane_id();
        if (lane_id() == 0)
            post(&strengths[blockIdx.x], tag, own.strength);
        uint64_t bits = bits_of(own.part_of_lane());
#pragma unroll
        for (int part = 0; part <= HALVES; part++)
            post(&offers[blockIdx.x * WORDS + part * WARP], tag,
                 part < HALVES ? bits >> (32 * part) : own.row);

        unsigned strength;
        const volatile uint64_t *best = offers + best_block(strengths, tag, strength) * WORDS;
        uint64_t words[HALVES + 1];
        for (bool complete = false; !complete;) {
            complete = true;
#pragma unroll
            for (int part = 0; part <= HALVES; part++)
                complete &= (words[part] = best[part * WARP]) >> 32 == tag;
        }
        Offer<T> &result = chosen[col % 2];
        result.part_of_lane() = from_bits<Part<T>>(words[HALVES - 1] << 32 | (words[0] & UINT32_MAX));
        if (lane_id() == 0) {
            result.strength = strength;
            result.row = static_cast<int>(words[HALVES]);
        }
    }

    __device__ const Offer<T> &winner(const Offer<T> &own, int, int col, uint64_t *mailbox) {
        if (warp_id() == 0)
            vote(own, col, mailbox);
        __syncthreads();
        return chosen[col % 2];
    }
};
