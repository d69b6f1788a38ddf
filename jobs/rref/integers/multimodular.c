// An elimination modulo one prime proposes the pivots, whose minor is then surely not 0. Lifting shows that
// the other columns depend on the pivot columns before them, or else that the prime was unlucky and the next
// must be tried. A solution's denominator divides the determinant, and further primes find the rest of it.
#include "jobs/common/rings.h"
#include "jobs/rref/integers/lifting.h"
#include "util/draws.h"

#include <stdlib.h>

// One matrix modulo several primes, as a job of the kind itself.
static void eliminate_modulo(struct backend *backend, int kind, struct matrix a, const uint64_t *primes,
                             int64_t count, struct batch batch) {
    struct job_record record = {.schema = &kinds[kind]->schema, .job = {kind, 1}, .outputs_given = true};
    record.sources[RREF_A] = (struct source){true, .type = a.type, .axes = 2, .shape = {a.rows, a.cols}};
    record.sources[RREF_MODULUS] =
        (struct source){true, .type = DTYPE_U64, .axes = 1, .shape = {count}, .largest = primes[count - 1]};
    record.output_named[RREF_INVERSE] = batch.resident_outputs[RREF_INVERSE] =
        batch.outputs[RREF_INVERSE] != NULL;
    kinds[kind]->validate(&record);
    struct allocation *mark = backend_mark(backend);
    struct error_list errors = FIRST_ERROR_ONLY;
    struct statuses statuses = {0, count, backend_host_alloc(backend, count, 1), &errors};
    batch.job = &record.job;
    batch.count = count;
    batch.statuses = &statuses;
    batch.inputs[RREF_A] = a.data;
    batch.inputs[RREF_MODULUS] = primes;
    if (!dtype_is_words(a.type) && backend->is_gpu)
        batch.resident_inputs[RREF_A] = backend_input(backend, a.data, matrix_bytes(a));
    if (!backend_failed(backend))
        kind_of(&record.job)->run_batch(backend, &batch);
    if (errors.count > 0)
        backend_fail(backend, errors.errors[0].status, "%s", errors.errors[0].text.text);
    backend_heed_stop(backend);
    backend_release(backend, mark);
}

// The root's work with one prime.
struct attempt {
    struct backend *backend;
    const struct exact_problem *problem;
    struct exact_echelon *echelon;
    struct magnitudes magnitudes;
    uint64_t prime, det;
    struct lifter lifter;
};

static bool is_invertible(const struct attempt *t) {
    return t->echelon->rank == t->problem->a.rows && t->echelon->rank == t->problem->a.cols;
}

// For a square, it returns the inverse, which is blank if there is none.
static int64_t *find_pivots(struct attempt *t, struct matrix a, struct exact_echelon *e) {
    int64_t *inverse = a.rows == a.cols ? backend_alloc(t->backend, a.rows * a.cols, sizeof *inverse) : NULL;
    eliminate_modulo(t->backend, t->problem->kind, a, &t->prime, 1,
                     (struct batch){.outputs = {[RREF_RANK] = &e->rank,
                                                [RREF_PIVOT_COLS] = e->cols,
                                                [RREF_PIVOT_ROWS] = e->rows,
                                                [RREF_DET] = &t->det,
                                                [RREF_INVERSE] = inverse}});
    return inverse;
}

static const int64_t *invert_minor(struct attempt *t) {
    struct matrix a = t->problem->a;
    const struct exact_echelon *e = t->echelon;
    int64_t size = dtype_size(a.type);
    char *minor = backend_host_scratch(t->backend, e->rank * e->rank, size);
    for (int64_t i = 0; i < e->rank && minor; i++)
        for (int64_t j = 0; j < e->rank; j++)
            memcpy(minor + (i * e->rank + j) * size, matrix_block(a, e->rows[i], e->cols[j], 1, 1).data,
                   (size_t)size);
    struct exact_echelon unused = {.rows = backend_host_scratch(t->backend, e->rank, sizeof(int64_t)),
                                   .cols = backend_host_scratch(t->backend, e->rank, sizeof(int64_t))};
    return e->rank > 0 ? find_pivots(t, matrix_dense(minor, a.type, e->rank, e->rank), &unused) : NULL;
}

// With a pivot in every row, the columns after the last need no proof.
static int64_t free_cols_to_lift(const struct attempt *t) {
    const struct rref_problem *wanted = &t->problem->wanted;
    int64_t rank = t->echelon->rank;
    if (rank < wanted->rows || wanted->wanted[RREF_RREF])
        return wanted->cols - rank;
    int64_t skipped = rank > 0 ? t->echelon->cols[rank - 1] + 1 - rank : 0;
    return max_size(
        skipped, wanted->wanted[RREF_NULLSPACE] ? min_size(wanted->nullspace_rows, wanted->cols - rank) : 0);
}

static bool is_echelon(const struct exact_echelon *e) {
    for (int64_t side = 0; side < e->free.sides; side++) {
        if (e->free.is_outside[side])
            return false;
        for (int64_t i = e->rank - 1; i >= 0 && e->cols[i] > e->cols[e->rank + side]; i--)
            if (mpz_sgn(e->free.numerators[side * e->rank + i]) != 0)
                return false;
    }
    return true;
}

// Returns whether the prime was lucky.
static bool try_prime(struct attempt *t) {
    struct matrix a = t->problem->a;
    struct exact_echelon *e = t->echelon;
    const int64_t *inverse = find_pivots(t, a, e);
    int64_t *in_order = backend_host_scratch(t->backend, a.rows, sizeof *in_order);
    if (backend_failed(t->backend))
        return false;
    complete_list(e->rows, e->rank, a.rows);
    complete_list(e->cols, e->rank, a.cols);
    complete_list(in_order, 0, a.rows);
    int64_t sides = rref_used_sides(&t->problem->wanted);
    if (is_invertible(t) || free_cols_to_lift(t) + sides > 0)
        t->lifter = lifter_start(t->backend, a, t->magnitudes, e->rank, is_invertible(t) ? in_order : e->rows,
                                 e->cols, t->prime, is_invertible(t) ? inverse : invert_minor(t));
    else
        t->lifter = (struct lifter){t->backend, {.rank = e->rank}};
    lift(&t->lifter, a, e->cols + e->rank, free_cols_to_lift(t), &e->free);
    if (backend_failed(t->backend) || !is_echelon(e))
        return false;
    lift(&t->lifter, t->problem->b, NULL, sides, &e->x);
    if (is_invertible(t) && t->problem->wanted.wanted[RREF_INVERSE])
        lift(&t->lifter, (struct matrix){0}, NULL, a.rows, &e->inverse);
    return true;
}

static void include_denominator(mpz_t divisor, const struct fractions *fractions) {
    mpz_t least;
    mpz_init(least);
    fractions_common_factor(least, fractions, (struct range){0, fractions->sides});
    if (fractions->sides > 0) {
        mpz_divexact(least, fractions->denominator, least);
        mpz_lcm(divisor, divisor, least);
    }
    mpz_clear(least);
}

// That are left of the determinant's bound, with its sign, once the divisor and the first prime are taken
// off.
static int64_t missing_bits(const struct attempt *t, const mpz_t divisor) {
    return t->magnitudes.minor_bits + 2 - (int64_t)mpz_sizeinbase(divisor, 2) - (LIFTING_PRIME_BITS - 1);
}

// The denominator for a random side is nearly always the largest invariant factor, and most of the
// determinant.
static void find_divisor(const struct attempt *t, mpz_t divisor) {
    mpz_set_ui(divisor, 1);
    include_denominator(divisor, &t->echelon->x);
    include_denominator(divisor, &t->echelon->inverse);
    int64_t order = t->echelon->rank;
    if (t->echelon->inverse.sides > 0 || missing_bits(t, divisor) < t->magnitudes.minor_bits / 4)
        return;
    int64_t *side = backend_host_scratch(t->backend, order, sizeof *side);
    for (int64_t i = 0; i < order && side; i++)
        side[i] = (int16_t)draw_word(t->prime, i);
    struct fractions solution;
    fractions_start(&solution);
    lift(&t->lifter, matrix_dense(side, DTYPE_I64, order, 1), NULL, 1, &solution);
    if (!backend_failed(t->backend))
        include_denominator(divisor, &solution);
    fractions_free(&solution);
}

// In the determinant's place it leaves a divisor of that. Returns how many more primes it needs.
static int64_t lead(struct attempt *t, int prime_bits) {
    struct backend *backend = t->backend;
    struct matrix a = t->problem->a;
    struct meter meter;
    if (!meter_start(&meter, a.rows, a.cols))
        backend_fail(backend, STATUS_TOO_LARGE, "out of host memory");
    meter_add(&meter, a.data, a.type, backend_failed(backend) ? 0 : a.rows * a.cols);
    t->magnitudes = meter_end(&meter);
    t->prime = ((uint64_t)1 << LIFTING_PRIME_BITS) + 1;
    for (bool is_lucky = false; !is_lucky && !backend_failed(backend);) {
        do
            t->prime -= 2;
        while (!is_prime(t->prime));
        struct allocation *mark = backend_mark(backend);
        is_lucky = try_prime(t);
        if (is_lucky && is_invertible(t) && !backend_failed(backend))
            find_divisor(t, t->echelon->det);
        backend_release(backend, mark);
    }
    bool has_det = !backend_failed(backend) && is_invertible(t);
    return has_det ? ceil_div(max_size(missing_bits(t, t->echelon->det), 0), prime_bits) : 0;
}

static void list_primes(uint64_t *primes, int64_t count, int bits, const mpz_t divisor) {
    for (uint64_t next = ((uint64_t)1 << bits) + 1; count > 0; next += 2)
        if (is_prime(next) && !mpz_divisible_ui_p(divisor, next))
            *primes++ = next, count--;
}

// Collective. Each rank takes a run of the primes. They are below 2^32, so doubles can carry the
// determinants.
static void find_determinants(const struct process_group *group, const struct exact_problem *problem,
                              uint64_t *primes, int64_t count, double *dets) {
    struct backend *backend = group->backend;
    struct comm *comm = group->comm;
    struct matrix a = problem->a;
    int64_t step = clamp_size(REDUCED_BYTES / 16 / a.rows, 1, count);
    a.data = group_is_root(group) ? a.data : backend_host_scratch(backend, matrix_bytes(a), 1);
    struct batch batch = {0};
    for (int output = RREF_RANK; output <= RREF_DET; output++)
        batch.outputs[output] = backend_host_scratch(backend, step * a.rows, sizeof(int64_t));
    if (!group_agree(group))
        return;
    comm_broadcast(comm, ROOT, a.data, matrix_bytes(a));
    comm_broadcast(comm, ROOT, primes, count * (int64_t)sizeof *primes);
    int64_t end = count * (comm->rank + 1) / comm->size;
    for (int64_t first = count * comm->rank / comm->size; first < end && !backend_failed(backend);
         first += step) {
        eliminate_modulo(backend, problem->kind, a, primes + first, min_size(step, end - first), batch);
        for (int64_t i = first; i < min_size(first + step, end) && !backend_failed(backend); i++)
            dets[i] = ((const uint32_t *)batch.outputs[RREF_DET])[i - first];
    }
    comm_sum(comm, dets, count);
}

// Chinese remaindering of the determinant's quotient by its divisor.
static void complete_determinant(const struct attempt *t, const uint64_t *primes, const double *dets,
                                 int64_t count) {
    mpz_ptr divisor = t->echelon->det;
    mpz_t quotient;
    mpz_t product;
    mpz_init(quotient);
    mpz_init_set_ui(product, 1);
    for (int64_t i = -1; i < count && backend_goes_on(t->backend, i + 1, count + 1); i++) {
        struct modulus p = modulus_make(i < 0 ? t->prime : primes[i]);
        uint64_t residue =
            mod_mul(i < 0 ? t->det : (uint64_t)dets[i], mod_inverse(mpz_fdiv_ui(divisor, p.value), p), p);
        uint64_t gap = mod_sub(residue, mpz_fdiv_ui(quotient, p.value), p);
        mpz_addmul_ui(quotient, product, mod_mul(gap, mod_inverse(mpz_fdiv_ui(product, p.value), p), p));
        mpz_mul_ui(product, product, p.value);
    }
    mpz_sub(product, quotient, product);
    mpz_mul(divisor, divisor, mpz_cmpabs(quotient, product) < 0 ? quotient : product);
    mpz_clears(quotient, product, NULL);
}

void eliminate_by_lifting(const struct process_group *group, const struct exact_problem *problem,
                          struct exact_echelon *echelon) {
    struct backend *backend = group->backend;
    struct allocation *mark = backend_mark(backend);
    struct attempt t = {backend, problem, echelon};
    int prime_bits = backend->is_gpu ? GPU_DETERMINANT_PRIME_BITS : CPU_DETERMINANT_PRIME_BITS;
    int64_t count = comm_hear_from_root(group->comm, group_is_root(group) ? (int)lead(&t, prime_bits) : 0);
    uint64_t *primes = backend_host_alloc(backend, count, sizeof *primes);
    double *dets = backend_host_alloc(backend, count, sizeof *dets);
    if (group_is_root(group) && !backend_failed(backend))
        list_primes(primes, count, prime_bits, echelon->det);
    if (count > 0)
        find_determinants(group, problem, primes, count, dets);
    if (group_agree(group) && group_is_root(group) && is_invertible(&t))
        complete_determinant(&t, primes, dets, count);
    backend_release(backend, mark);
}
