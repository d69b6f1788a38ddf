// A block's arrays: in shared memory, or in its share of a workspace.
#pragma once

#include "cuda/device.cuh"

struct Region {
    bool is_shared;
    int64_t offset;
};

// The same for all blocks.
struct BlockMemory {
    char *workspace;
    int64_t shared_bytes, workspace_bytes; // of a block

    Region take(bool is_shared, int64_t bytes) {
        int64_t &used = is_shared ? shared_bytes : workspace_bytes;
        Region region = {is_shared, used};
        used += round_up(bytes, is_shared ? 16 : 128);
        return region;
    }

    // In shared memory, unless that would grow past the limit.
    Region take_within(int64_t limit, int64_t bytes) {
        return take(shared_bytes + round_up(bytes, 16) <= limit, bytes);
    }

    template <typename T>
    __device__ T *find(Region region) const {
        char *base = region.is_shared ? dynamic_shared<char>() : workspace + blockIdx.x * workspace_bytes;
        return reinterpret_cast<T *>(base + region.offset);
    }
};
