#include "util/hash.h"

#include <string.h>

enum { HASH_LANES = 8 };

// The first bits of the fractions of √3 and √5, which are odd.
static const uint64_t FIRST_FACTOR = 0xbb67ae8584caa73b;
static const uint64_t SECOND_FACTOR = 0x3c6ef372fe94f82b;

// One to one in each argument, so a change in a single word always survives it.
static inline uint64_t stir(uint64_t state, uint64_t word) {
    uint64_t mixed = state + word * FIRST_FACTOR;
    return (mixed ^ mixed >> 32) * SECOND_FACTOR;
}

struct hash hash_number(struct hash hash, int64_t number) {
    hash.low = stir(hash.low + 1, (uint64_t)number);
    for (int round = 0; round < 2; round++) {
        hash.high = stir(hash.high, hash.low);
        hash.low = stir(hash.low, hash.high);
    }
    return hash;
}

static inline void stir_row(uint64_t *lanes, const char *row) {
#pragma GCC unroll 8
    for (int lane = 0; lane < HASH_LANES; lane++) {
        uint64_t word;
        memcpy(&word, row + (size_t)lane * sizeof word, sizeof word);
        lanes[lane] = stir(lanes[lane], word);
    }
}

struct hash hash_bytes(struct hash hash, const void *data, int64_t bytes) {
    uint64_t lanes[HASH_LANES] = {1, 2, 3, 4, 5, 6, 7, 8};
    char last_row[sizeof lanes] = {0};
    int64_t whole = bytes - bytes % (int64_t)sizeof lanes;
    for (int64_t done = 0; done < whole; done += (int64_t)sizeof lanes)
        stir_row(lanes, (const char *)data + done);
    memcpy(last_row, (const char *)data + whole, (size_t)(bytes - whole));
    stir_row(lanes, last_row);
    for (int lane = 0; lane < HASH_LANES; lane++)
        hash = hash_number(hash, (int64_t)lanes[lane]);
    return hash_number(hash, bytes);
}

struct hash hash_text(struct hash hash, const char *text) {
    return hash_bytes(hash, text, (int64_t)strlen(text));
}
