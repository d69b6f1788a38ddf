// A 128-bit hash that shows accidental changes at the speed of memory. It is not cryptographic.
// Result files record it, so its values must never change.
#pragma once

#include "util/portable.h"

struct hash {
    uint64_t low, high;
};

// Goes on from `hash`. The result depends on where the calls' pieces end.
struct hash hash_bytes(struct hash hash, const void *data, int64_t bytes);
struct hash hash_number(struct hash hash, int64_t number);
struct hash hash_text(struct hash hash, const char *text);

static inline bool hashes_are_equal(struct hash a, struct hash b) {
    return a.low == b.low && a.high == b.high;
}

// Joins hashes in any order. Each should start from its piece's position.
static inline struct hash hash_sum(struct hash a, struct hash b) {
    return (struct hash){a.low + b.low, a.high + b.high};
}
