// Lists of states, merged in one pass. A block owns a tile of the merged order, and finds by searching which
// states those are. A thread merges PER_THREAD of them in shared memory, and marks the survivors; whether one
// is dominated shows in the state before it. Blocks then learn their places in the new list from the counts
// that earlier blocks publish. Speed: memory, 64 bytes per state.
#include "cuda/kernels.cuh"
#include "cuda/knapsack/best.cuh"

namespace {

constexpr int THREADS = 256;
constexpr int PER_THREAD = 7; // odd, to spread the threads over the banks
constexpr int TILE = THREADS * PER_THREAD;

// A tile publishes its own count, and later that of all tiles up to it.
constexpr uint64_t OWN = uint64_t{1} << 62;
constexpr uint64_t RUNNING = uint64_t{1} << 63;

// As state_plain_count, by a whole warp, which cuts the range into 33.
__device__ int64_t plain_count(const state_merge &merge, int64_t merged) {
    const state *states = merge.from.states;
    int64_t low = (merged + 1) / 2;
    int64_t high = min(merged, merge.from.count);
    while (low < high) {
        auto probe = [&](int lane) { return low + (high - low) * (lane + 1) / (WARP + 1); };
        int64_t own = probe(lane_id());
        int below = __popc(__ballot_sync(
            ALL_LANES, state_goes_first(states[own], state_with(states[merged - 1 - own], merge.item))));
        int64_t next_low = below > 0 ? probe(below - 1) + 1 : low;
        high = below < WARP ? probe(below) : high;
        low = next_low;
    }
    return low;
}

// By a whole warp.
__device__ int64_t count_before(volatile uint64_t *published, int64_t tile, int own) {
    if (lane_id() == 0)
        published[tile] = OWN | own;
    uint64_t before = 0;
    for (int64_t other = tile - 1 - lane_id(), running = 0; !running; other -= WARP) {
        uint64_t word = other < 0 ? RUNNING : 0;
        while (!word)
            word = published[other];
        running = __ballot_sync(ALL_LANES, word >= RUNNING);
        before += warp_sum(!running || lane_id() < __ffsll(running) ? word % OWN : 0);
    }
    if (lane_id() == 0)
        published[tile] = RUNNING | (before + own);
    return static_cast<int64_t>(before);
}

// The plain states of a tile and then the taking ones, each after the one that precedes them in its list.
struct Tile {
    const state *states;
    int plain_count, taking_count;

    __device__ state plain(int i) const {
        return states[1 + i];
    }
    __device__ int taking_slot(int i) const {
        return 2 + plain_count + i;
    }

    // Lists the slots of this thread's states, with -1 for those that do not survive.
    __device__ void merge_own(const state_merge &merge, bool is_first, int (&slots)[PER_THREAD]) const {
        int merged = min(static_cast<int>(threadIdx.x) * PER_THREAD, plain_count + taking_count);
        int low = max(0, merged - taking_count);
        for (int high = min(merged, plain_count); low < high;) {
            int middle = (low + high) / 2;
            bool is_before = state_goes_first(plain(middle), states[taking_slot(merged - 1 - middle)]);
            low = is_before ? middle + 1 : low;
            high = is_before ? high : middle;
        }
        int left = 1 + low;
        int right = taking_slot(merged - low);
        uint64_t dominating = max(states[left - 1].value, states[right - 1].value);
        state next_plain = states[left];
        state next_taking = states[right];
#pragma unroll
        for (int k = 0; k < PER_THREAD; k++) {
            slots[k] = -1;
            if (merged + k >= plain_count + taking_count)
                continue;
            bool takes = left > plain_count ||
                         (right < taking_slot(taking_count) && !state_goes_first(next_plain, next_taking));
            state own = takes ? next_taking : next_plain;
            if ((own.value > dominating || (is_first && merged + k == 0)) && state_is_promising(&merge, own))
                slots[k] = takes ? right : left;
            dominating = max(dominating, own.value);
            state following = states[takes ? ++right : ++left];
            next_plain = takes ? next_plain : following;
            next_taking = takes ? following : next_taking;
        }
    }
};

// Lists the block's survivors in order, and returns how many there are.
__device__ int list_survivors(const int (&slots)[PER_THREAD], uint16_t *survivors) {
    __shared__ int of_warp[THREADS / WARP];
    int own = 0;
    for (int slot : slots)
        own += slot >= 0;
    int through = own;
    for (int distance = 1; distance < WARP; distance *= 2) {
        int earlier = __shfl_sync(ALL_LANES, through, lane_id() - distance);
        through += lane_id() >= distance ? earlier : 0;
    }
    if (lane_id() == WARP - 1)
        of_warp[warp_id()] = through;
    __syncthreads();
    int at = through - own;
    int total = 0;
    for (int warp = 0; warp < THREADS / WARP; warp++) {
        at += warp < warp_id() ? of_warp[warp] : 0;
        total += of_warp[warp];
    }
    for (int slot : slots)
        if (slot >= 0)
            survivors[at++] = static_cast<uint16_t>(slot);
    return total;
}

__global__ void find_tiles(state_merge merge, int64_t tiles, int64_t *plain_counts, uint64_t *published) {
    int64_t tile = grid_thread() / WARP;
    if (tile > tiles)
        return;
    int64_t count = plain_count(merge, min(tile * TILE, 2 * merge.from.count));
    if (lane_id() == 0) {
        plain_counts[tile] = count;
        published[tile] = 0;
    }
}

// The word after the tiles' own counts tickets: tiles are taken in order, so one only waits for running ones.
__global__ void __launch_bounds__(THREADS, resident_blocks(THREADS, 5))
    merge_tiles(state_merge merge, const int64_t *plain_counts, uint64_t *published, int64_t *count) {
    __shared__ state states[TILE + 3];
    __shared__ uint16_t survivors[TILE];
    __shared__ int64_t ticket, before;
    if (threadIdx.x == 0)
        ticket = atomicAdd(reinterpret_cast<unsigned *>(published + gridDim.x), 1);
    __syncthreads();
    int64_t first_plain = plain_counts[ticket];
    int64_t first_taking = ticket * TILE - first_plain;
    int size = static_cast<int>(min(2 * merge.from.count - ticket * TILE, int64_t{TILE}));
    int plain = static_cast<int>(plain_counts[ticket + 1] - first_plain);
    Tile tile = {states, plain, size - plain};
    auto index_of = [&](int slot) {
        return slot <= plain ? first_plain + slot - 1 : first_taking + slot - tile.taking_slot(0);
    };
#pragma unroll
    for (int slot = threadIdx.x; slot < TILE + THREADS; slot += THREADS) {
        bool exists = slot < size + 2 && index_of(slot) >= 0;
        state own = exists ? merge.from.states[index_of(slot)] : state{0, 0};
        if (slot < TILE + 3)
            states[slot] = exists && slot > plain ? state_with(own, merge.item) : own;
    }
    __syncthreads();
    int slots[PER_THREAD];
    tile.merge_own(merge, ticket == 0, slots);
    int total = list_survivors(slots, survivors);
    if (warp_id() == 0) {
        int64_t found = count_before(published, ticket, total);
        if (lane_id() == 0)
            before = found;
    }
    __syncthreads();
    if (ticket == gridDim.x - 1 && threadIdx.x == 0)
        *count = before + total;
    if (before + total > merge.to.count)
        return;
    for (int i = threadIdx.x; i < total; i += THREADS) {
        merge.to.states[before + i] = states[survivors[i]];
        merge.to.histories[before + i] = state_history(&merge, index_of(survivors[i]), survivors[i] > plain);
    }
}

// A thread searches `many` for each of its states of `few`.
__global__ void pair_states(state_list few, state_list many, uint64_t room, Best *per_block,
                            state_pair *pairs) {
    Best best;
    int64_t partner = 0;
    for (int64_t i = grid_thread(); i < few.count && few.states[i].weight <= room; i += grid_threads()) {
        int64_t fitting = state_count_within(many, room - few.states[i].weight);
        if (fitting > 0)
            best.offer(few.states[i].value + many.states[fitting - 1].value, i);
        partner = best.index == i ? fitting - 1 : partner;
    }
    if (best.report(per_block))
        pairs[blockIdx.x] = {true, best.value, few.histories[best.index], many.histories[partner]};
}

} // namespace

int64_t gpu_knapsack_merge(backend *backend, const state_merge *merge) {
    int64_t tiles = ceil_div(2 * merge->from.count, TILE);
    int64_t count = 0;
    Scratch scratch(backend);
    int64_t room = int64_t{1} << ceil_log2(tiles + 1); // few sizes, so that the same memory comes round again
    uint64_t *published = scratch.array<uint64_t>(room);
    int64_t *plain_counts = scratch.array<int64_t>(room);
    launch(backend, "find_tiles", find_tiles, {ceil_div(tiles + 1, THREADS / WARP), THREADS}, *merge, tiles,
           plain_counts, published);
    launch(backend, "merge_tiles", merge_tiles, {tiles, THREADS}, *merge, plain_counts, published,
           HostResult<int64_t>(backend, &count, 1).data);
    finish_stream(backend);
    return backend_failed(backend) ? 0 : count;
}

state_pair gpu_knapsack_pair(backend *backend, state_list few, state_list many, uint64_t room) {
    Grid grid = best_grid(backend, few.count);
    std::vector<Best> per_block(grid.blocks);
    std::vector<state_pair> pairs(grid.blocks);
    {
        HostResult<Best> bests(backend, per_block.data(), grid.blocks);
        HostResult<state_pair> their_pairs(backend, pairs.data(), grid.blocks);
        launch(backend, "pair_states", pair_states, grid, few, many, room, bests.data, their_pairs.data);
    }
    finish_stream(backend);
    if (backend_failed(backend) || grid.blocks == 0)
        return {};
    size_t block = best_block(per_block);
    return per_block[block].index == INT64_MAX ? state_pair{} : pairs[block];
}
