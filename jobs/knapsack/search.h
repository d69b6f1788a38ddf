// Dynamic programming over lists of states. Each of two lists takes in some of the items, and the others
// count as in the break solution, so any pair of states is a solution. A state survives only if its linear
// bound beats the best of those. The cost does not depend on the size of the numbers, so this also serves
// capacities that rule out a dense row.
#pragma once

#include "jobs/knapsack/core.h"
#include "jobs/knapsack/list.h"

enum strategy {
    // One list takes the items outwards from the break, as in Pisinger's expanding core. Its bounds tighten
    // fast.
    FROM_THE_BREAK,
    // One list takes the heaviest items and one the lightest, whichever is shorter, until they meet, as in
    // Horowitz and Sahni's method. This is for instances on which bounds fail.
    FROM_BOTH_ENDS,
    STRATEGIES
};

enum search_end { SEARCH_OPTIMAL, SEARCH_OUT_OF_STEPS, SEARCH_OUT_OF_MEMORY, SEARCH_OUT_OF_TIME };

struct side {
    struct list list;
    int64_t inside, outside;             // the candidates nearest the break that it lacks, and that may flip
    int64_t packed_weight, packed_value; // of its own items in the break solution
};

struct discovery {
    int128 value; // 0 while there is none
    struct moment moments[2];
    struct history histories[2];
    int64_t flipped; // one more item that differs from the break solution, or -1
};

struct search {
    struct knapsack *k;
    enum strategy strategy;
    bool is_starved;
    struct side sides[2];
    uint8_t *owners;      // per candidate
    int64_t fixed_weight; // of candidates inside the break that this search has found cannot flip
    struct candidate *by_weight;
    int64_t lightest, heaviest; // the next of those
    int64_t merges;
    double steps, polled_steps; // so far, and at the last look at the deadline
    struct discovery discovery;
};

// The knapsack is not settled. Several searches may share it.
void search_open(struct search *search, struct knapsack *k, struct store *store, enum strategy strategy);

// Goes on until it has taken that many steps in all. It raises k->best, and settles the knapsack if it ends.
enum search_end search_run(struct search *search, double step_limit);

// For a search FROM_THE_BREAK on the host: tries each of the other items with the state that suits it best.
void search_try_one_more(struct search *search);

// Brings k->taken up to date, if the best solution is this search's.
void search_close(struct search *search);

// Runs both strategies in turns on the back end.
enum search_end search_race(struct backend *backend, struct knapsack *k, double step_limit);

// The memory that it may fill.
int64_t search_race_bytes(const struct backend *backend);
