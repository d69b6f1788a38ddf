// Levels go two at a time, and depth first, which keeps each block in cache while it is used. Every loop runs
// along a leaf's 16 neighbours with one twiddle, so that of 32-bit words vectorizes without shuffles.
#include "cpu/poly/ntt/transform.h"

enum { LEAF = 1 << LOG_LONG_LEAF, CACHED_SIZE = 4096 };

struct transform transform_start(const struct poly_plan *plan, int64_t prime, struct twiddle *room,
                                 struct deadline *deadline) {
    struct transform transform = {plan, ntt_prime_of(plan, prime), .deadline = deadline};
    const struct ntt_prime *p = &transform.prime;
    int64_t count = transform_twiddle_count(plan) / 2;
    for (int inverse = 0; inverse < 2; inverse++) {
        struct twiddle *twiddles = room + inverse * count;
        twiddles[0].value = p->one;
        for (int64_t bit = 0, half = 1; half < count && !deadline_poll(deadline, 0, half); bit++, half *= 2)
            for (int64_t j = 0; j < half; j++)
                twiddles[half + j].value = ntt_mul(twiddles[j].value, p->roots[inverse][bit], p->q);
        for (int64_t j = 0; j < count && !deadline_poll(deadline, j, 4); j++)
            twiddles[j] = ntt_twiddle(plan->is_lazy, twiddles[j].value, p->q);
        transform.twiddles[inverse] = twiddles;
    }
    return transform;
}

// Some columns of consecutive blocks of a level, each seen as 2 or 4 rows.
struct step {
    ntt_word *x;
    int64_t first_block, blocks, size;
    int rows;
    struct span cols;
};

SHARED_INLINE void take_step(bool lazy, bool inverse, int rows, const struct transform *transform,
                             struct step step) {
    struct montgomery q = transform->prime.q;
    const struct twiddle *twiddles = transform->twiddles[inverse];
    int64_t gap = step.size / rows;
    for (int64_t block = 0; block < step.blocks; block++) {
        int64_t index = step.first_block + block;
        struct twiddle upper = twiddles[index];
        struct twiddle left = twiddles[rows == 4 ? 2 * index : 0];
        struct twiddle right = twiddles[rows == 4 ? 2 * index + 1 : 0];
        for (int64_t col = step.cols.first; col < step.cols.first + step.cols.count; col += LEAF) {
            ntt_word *x = step.x + block * step.size + col;
#pragma omp simd
            for (int i = 0; i < LEAF; i++) {
                ntt_word x0 = x[i];
                ntt_word x1 = x[i + gap];
                if (rows == 2) {
                    ntt_butterfly(lazy, inverse, &x0, &x1, upper, q);
                } else {
                    ntt_word x2 = x[i + 2 * gap];
                    ntt_word x3 = x[i + 3 * gap];
                    ntt_butterfly(lazy, inverse, &x0, inverse ? &x1 : &x2, inverse ? left : upper, q);
                    ntt_butterfly(lazy, inverse, inverse ? &x2 : &x1, &x3, inverse ? right : upper, q);
                    ntt_butterfly(lazy, inverse, &x0, inverse ? &x2 : &x1, inverse ? upper : left, q);
                    ntt_butterfly(lazy, inverse, inverse ? &x1 : &x2, &x3, inverse ? upper : right, q);
                    x[i + 2 * gap] = x2;
                    x[i + 3 * gap] = x3;
                }
                x[i] = x0;
                x[i + gap] = x1;
            }
        }
    }
}

SHARED_INLINE void take_any_step(bool inverse, const struct transform *transform, struct step step) {
    if (transform->plan->is_lazy && step.rows == 4)
        take_step(true, inverse, 4, transform, step);
    else if (transform->plan->is_lazy)
        take_step(true, inverse, 2, transform, step);
    else if (step.rows == 4)
        take_step(false, inverse, 4, transform, step);
    else
        take_step(false, inverse, 2, transform, step);
}

VECTORIZED static void step_forward(const struct transform *transform, struct step step) {
    take_any_step(false, transform, step);
}

VECTORIZED static void step_back(const struct transform *transform, struct step step) {
    take_any_step(true, transform, step);
}

struct operands {
    ntt_word *product;
    const ntt_word *a, *b;
};

SHARED_INLINE void multiply_leaf(bool lazy, const struct transform *transform, struct operands x,
                                 int64_t index) {
    struct montgomery q = transform->prime.q;
    struct twiddle scale = transform->prime.scale;
    struct twiddle w = transform->twiddles[0][index / 2];
    ntt_word left[LEAF];
    ntt_word right[2 * LEAF]; // wrapped, then plain
#pragma omp simd
    for (int i = 0; i < LEAF; i++) {
        left[i] = ntt_settle_forward(lazy, x.a[i], q);
        ntt_leaf_factor(lazy, x.b[i], scale, w, index % 2, q, &right[LEAF + i], &right[i]);
    }
#pragma omp simd
    for (int degree = 0; degree < LEAF; degree++) {
        ntt_product sum = 0;
#pragma GCC unroll 16
        for (int i = 0; i < LEAF; i++)
            sum = ntt_add_product(lazy, sum, left[i], right[LEAF + degree - i], q);
        x.product[degree] = ntt_close_sum(lazy, sum, LEAF, q);
    }
}

static struct operands shifted(struct operands x, int64_t offset) {
    return (struct operands){x.product + offset, x.a + offset, x.b + offset};
}

VECTORIZED static void multiply_leaves(const struct transform *transform, struct operands x, int64_t first,
                                       int64_t count) {
    for (int64_t leaf = 0; leaf < count; leaf++) {
        if (transform->plan->is_lazy)
            multiply_leaf(true, transform, shifted(x, leaf * LEAF), first + leaf);
        else
            multiply_leaf(false, transform, shifted(x, leaf * LEAF), first + leaf);
    }
}

// The step that splits block `index`, of that size, after it has been split into `blocks` already. An odd
// level goes first, alone.
static struct step step_within(ntt_word *x, int64_t size, int64_t index, int64_t blocks) {
    int64_t part = size / blocks;
    int rows = __builtin_ctzll((uint64_t)part / LEAF) % 2 ? 2 : 4;
    return (struct step){x, index * blocks, blocks, part, rows, {0, part / rows}};
}

static inline void take_own_cols(void (*take)(const struct transform *transform, struct step step),
                                 const struct transform *transform, struct step step,
                                 struct thread_team team) {
    struct span own = team_span(team, step.cols.count, LEAF);
    for (int64_t done = 0; done < own.count; done += UNPOLLED_ELEMENTS) {
        step.cols = (struct span){own.first + done, min_size(UNPOLLED_ELEMENTS, own.count - done)};
        if (step.size > CACHED_SIZE && deadline_has_passed(transform->deadline))
            break;
        take(transform, step);
    }
    team_barrier(team);
}

// The steps that split a block into that many, and the same backwards.
static void split(const struct transform *transform, ntt_word *x, int64_t size, int64_t index, int64_t parts,
                  struct thread_team team) {
    for (int64_t blocks = 1; blocks < parts;) {
        struct step step = step_within(x, size, index, blocks);
        take_own_cols(step_forward, transform, step, team);
        blocks *= step.rows;
    }
}

static void join(const struct transform *transform, ntt_word *x, int64_t size, int64_t index, int64_t parts,
                 struct thread_team team) {
    while (parts > 1) {
        parts = max_size(parts / 4, 1);
        take_own_cols(step_back, transform, step_within(x, size, index, parts), team);
    }
}

// Into how many parts a block is split before each is finished alone.
static int64_t part_count(int64_t size, struct thread_team team) {
    if (size <= CACHED_SIZE)
        return size / LEAF;
    int64_t parts = step_within(NULL, size, 0, 1).rows;
    while (team.members > 1 && parts < (int64_t)4 * team.members && size / parts > CACHED_SIZE)
        parts *= 4;
    return parts;
}

static const struct thread_team alone = {0, 1};

static void forward(const struct transform *transform, ntt_word *x, int64_t size, int64_t index,
                    struct thread_team team) {
    int64_t parts = part_count(size, team);
    split(transform, x, size, index, parts, team);
    struct span own = team_span(team, size > CACHED_SIZE ? parts : 0, 1);
    for (int64_t part = own.first;
         part < own.first + own.count && !deadline_poll(transform->deadline, part, size); part++)
        forward(transform, x + part * (size / parts), size / parts, index * parts + part, alone);
    team_barrier(team);
}

static void multiply(const struct transform *transform, struct operands x, int64_t size, int64_t index,
                     struct thread_team team) {
    int64_t parts = part_count(size, team);
    struct span own = team_span(team, parts, 1);
    if (size <= CACHED_SIZE)
        multiply_leaves(transform, shifted(x, own.first * LEAF), index * parts + own.first, own.count);
    for (int64_t part = own.first; part < own.first + own.count && size > CACHED_SIZE &&
                                   !deadline_poll(transform->deadline, part, size);
         part++)
        multiply(transform, shifted(x, part * (size / parts)), size / parts, index * parts + part, alone);
    team_barrier(team);
    join(transform, x.product, size, index, parts, team);
}

void transform_forward(const struct transform *transform, ntt_word *x, struct thread_team team) {
    forward(transform, x, (int64_t)1 << transform->plan->log_size, transform->plan->is_negacyclic, team);
}

void transform_multiply(const struct transform *transform, ntt_word *product, const ntt_word *a,
                        const ntt_word *b, struct thread_team team) {
    multiply(transform, (struct operands){product, a, b}, (int64_t)1 << transform->plan->log_size,
             transform->plan->is_negacyclic, team);
}
