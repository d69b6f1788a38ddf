#pragma once

#include "base/portable.h"

enum { MAX_FACTORS = 15 }; // the product of the first 16 primes is past 2^64

struct factors {
    int count;
    uint64_t primes[MAX_FACTORS], powers[MAX_FACTORS];
};

// Takes a number of at least 1.
struct factors factors_of(uint64_t number);
