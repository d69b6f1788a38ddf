// scan: every type, operation and direction, whole and in pieces.
#include "core/kernels/accuracy.h"
#include "tests/unit/harness.h"

#include <inttypes.h>

static void choose_shape(struct test *t, struct scan_call *call, int round) {
    // Long lines, many short ones, a narrow inner axis, wider ones, rows of a few elements, lines that are
    // walked, and two shapes that are deep enough for several levels of tiles.
    const int64_t most[][3] = {{2, 300000, 1}, {3000, 70, 1}, {3, 20000, 9}, {3, 700, 200}, {40, 90, 1500},
                               {20, 300, 40},  {500, 7, 300}, {9, 3000, 70}, {300, 40, 12}};
    const int64_t fixed[][3] = {{1, 140000, 17}, {2, 20011, 131}, {3, 41, 22001}, {1, 1200007, 1},
                                {520, 75, 127},  {600, 701, 13},  {2, 11, 301}};
    const int64_t *sizes = round % 11 == 10 ? fixed[round / 11 % COUNT_OF(fixed)] : NULL;
    const int64_t *limits = most[round % COUNT_OF(most)];
    call->outer = sizes ? sizes[0] : max_size(1, random_size(t, limits[0]));
    call->length = sizes ? sizes[1] : max_size(1, random_size(t, limits[1]));
    call->inner = sizes ? sizes[2] : max_size(1, random_size(t, limits[2]));
}

static void fill(struct test *t, const struct scan_call *call, struct matrix x) {
    double constant = random_flag(t) ? 0.1 : 0; // a constant is the worst case for rounding
    for (int64_t i = 0; i < x.cols; i++) {
        if (!dtype_is_real(x.type))
            set_integer(x, 0, i, random_word(t) | (call->op == SCAN_PROD));
        else if (call->op == SCAN_PROD)
            set_real(x, 0, i, (random_flag(t) ? 1 : -1) * (1 + random_real(t) / 100));
        else
            set_real(x, 0, i, constant != 0 && call->op == SCAN_SUM ? constant : random_real(t));
    }
    const double specials[] = {(double)NAN, (double)INFINITY, -(double)INFINITY, 0};
    for (int i = 0; i < 2 && dtype_is_real(x.type) && random_below(t, 3) == 0; i++)
        set_real(x, 0, random_below(t, x.cols), specials[random_below(t, 4)]);
}

static void check_integer_line(struct test *t, const struct scan_call *call, struct matrix x, struct matrix y,
                               int64_t index, int64_t step) {
    uint64_t flip =
        call->type == DTYPE_I64 ? (uint64_t)1 << 63 : 0; // turns the signed order into the unsigned one
    const uint64_t identities[] = {0, 1, UINT64_MAX ^ flip, flip};
    uint64_t total = identities[call->op];
    for (int64_t i = 0; i < call->length; i++, index += step) {
        uint64_t element = integer_at(x, 0, index);
        bool less = (element ^ flip) < (total ^ flip);
        const uint64_t next[] = {total + element, total * element, less ? element : total,
                                 less ? total : element};
        CHECK(t, integer_at(y, 0, index) == (call->exclusive ? total : next[call->op]));
        total = next[call->op];
    }
}

static void check_real_line(struct test *t, const struct scan_call *call, struct matrix x, struct matrix y,
                            int64_t index, int64_t step) {
    const double identities[] = {0, 1, (double)INFINITY, -(double)INFINITY};
    long double total = identities[call->op];
    long double lost = 0; // by rounding, so that the reference does not drift
    double magnitudes = 0;
    for (int64_t i = 0; i < call->length; i++, index += step) {
        double element = real_at(x, 0, index);
        long double before = total + lost;
        if (call->op == SCAN_SUM) {
            long double sum = total + element;
            lost += isfinite(sum) ? element - (sum - total) : 0;
            total = sum;
        } else if (call->op == SCAN_PROD) {
            total *= element;
        } else if (isnan(element) || (call->op == SCAN_MIN ? element < total : element > total)) {
            total = element;
        }
        magnitudes += isfinite(element) ? fabs(element) : 0;
        double expected = (double)(call->exclusive ? before : total + lost);
        double found = real_at(y, 0, index);
        double slack = call->op == SCAN_SUM    ? 2 * magnitudes
                       : call->op == SCAN_PROD ? (double)(i + 1) * fabs(expected)
                                               : 0;
        CHECK(t, isfinite(expected) ? fabs(found - expected) <= slack * machine_epsilon(call->type)
                                    : found == expected || (isnan(found) && isnan(expected)));
    }
}

// The same scan, with the one slab cut in two.
static void scan_in_pieces(struct test *t, struct scan_call call, const void *host_x) {
    int64_t cut = 1 + random_below(t, call.length - 1);
    int64_t offset = cut * call.inner * dtype_size(call.type);
    struct scan_call pieces[] = {call, call};
    pieces[0].length = cut;
    pieces[1].length = call.length - cut;
    pieces[1].x = (const char *)call.x + offset;
    pieces[1].y = (char *)call.y + offset;
    struct scan_total *carry = test_alloc(t, call.inner, sizeof *carry);
    for (int64_t j = 0; j < call.inner; j++) {
        carry[j] = scan_identity(call.type, call.op);
        for (int64_t i = 0; i < pieces[call.reverse].length; i++)
            carry[j] = scan_take(call.type, call.op, carry[j], host_x,
                                 (call.reverse ? call.length - 1 - i : i) * call.inner + j);
    }
    pieces[!call.reverse].carry = backend_input(t->backend, carry, call.inner * (int64_t)sizeof *carry);
    t->backend->ops->scan(t->backend, &pieces[0]);
    t->backend->ops->scan(t->backend, &pieces[1]);
}

static void check_scan(struct test *t, int round) {
    const enum dtype types[] = {DTYPE_F32, DTYPE_F64, DTYPE_I64, DTYPE_U64};
    struct scan_call call = {.type = types[round % 4],
                             .op = round % 32 < 16 ? (enum scan_op)(round / 4 % 4) : SCAN_SUM};
    call.exclusive = random_flag(t);
    call.reverse = random_flag(t);
    choose_shape(t, &call, round);
    bool in_pieces = call.length > 1 && random_below(t, 3) == 0;
    call.outer = in_pieces ? 1 : call.outer;
    test_context(t,
                 "round %d: (%" PRId64 ", %" PRId64 ", %" PRId64
                 "), type %d, op %d, exclusive %d, reverse %d, pieces %d",
                 round, call.outer, call.length, call.inner, call.type, call.op, call.exclusive, call.reverse,
                 in_pieces);
    struct pair x = pair_dense(t, call.type, 1, call.outer * call.length * call.inner);
    struct pair y = pair_dense(t, call.type, 1, x.host.cols);
    fill(t, &call, x.host);
    pair_upload(t, &x);
    call.x = x.device.data;
    call.y = y.device.data;
    if (in_pieces)
        scan_in_pieces(t, call, x.host.data);
    else
        t->backend->ops->scan(t->backend, &call);
    pair_download(t, &y);
    for (int64_t line = 0; line < call.outer * call.inner; line++) {
        int64_t first =
            (line / call.inner * call.length + (call.reverse ? call.length - 1 : 0)) * call.inner +
            line % call.inner;
        (dtype_is_real(call.type) ? check_real_line : check_integer_line)(
            t, &call, x.host, y.host, first, call.reverse ? -call.inner : call.inner);
    }
    if (in_pieces)
        return;
    struct matrix first_run = snapshot(t, y.host);
    t->backend->ops->scan(t->backend, &call);
    pair_download(t, &y);
    CHECK(t, memcmp(first_run.data, y.host.data, (size_t)matrix_bytes(first_run)) == 0);
}

// All lines stay within range, unless one step in one of them is made to leave it.
static void check_wrapping(struct test *t, int round) {
    bool has_wrapped = random_flag(t);
    struct scan_call call = {.type = round % 2 ? DTYPE_I64 : DTYPE_U64,
                             .op = round % 8 < 2 ? SCAN_PROD : SCAN_SUM,
                             .has_wrapped = &has_wrapped};
    call.exclusive = random_flag(t);
    call.reverse = random_flag(t);
    choose_shape(t, &call, round);
    bool is_signed = call.type == DTYPE_I64;
    bool wraps = call.length > 1 && random_flag(t);
    test_context(t, "wrapping, round %d: (%" PRId64 ", %" PRId64 ", %" PRId64 ")", round, call.outer,
                 call.length, call.inner);
    struct pair x = pair_dense(t, call.type, call.outer * call.length, call.inner);
    struct pair y = pair_dense(t, call.type, x.host.rows, call.inner);
    uint64_t most = is_signed ? INT64_MAX : UINT64_MAX;
    uint64_t neutral = call.op == SCAN_SUM ? 0 : is_signed ? UINT64_MAX : 1;
    for (int64_t i = 0; i < x.host.rows; i++)
        for (int64_t j = 0; j < call.inner; j++)
            set_integer(x.host, i, j,
                        i % call.length == (call.reverse ? call.length - 1 : 0) ? most : neutral);
    if (wraps) {
        int64_t step = random_flag(t) ? call.length - 1 : 1 + random_below(t, call.length - 1);
        int64_t row =
            random_below(t, call.outer) * call.length + (call.reverse ? call.length - 1 - step : step);
        set_integer(x.host, row, random_below(t, call.inner), call.op == SCAN_SUM ? 1 : 2);
    }
    pair_upload(t, &x);
    call.x = x.device.data;
    call.y = y.device.data;
    t->backend->ops->scan(t->backend, &call);
    t->backend->ops->finish(t->backend);
    CHECK(t, has_wrapped == wraps);
}

// A stretch's own product overflows, though no prefix does.
static void check_product_range(struct test *t, int round) {
    enum { LENGTH = 6000 };
    struct pair x = pair_dense(t, DTYPE_F64, 1, LENGTH);
    struct pair y = pair_dense(t, DTYPE_F64, 1, LENGTH);
    for (int64_t i = 0; i < LENGTH; i++)
        set_real(x.host, 0, i,
                 i == 0                                   ? 0x1p-1000 * round
                 : round == 0 || i % 4 == 1 || i % 4 == 2 ? 0x1p1000
                                                          : 0x1p-1000);
    pair_upload(t, &x);
    struct scan_call call = {.type = DTYPE_F64,
                             .op = SCAN_PROD,
                             .outer = 1,
                             .length = LENGTH,
                             .inner = 1,
                             .x = x.device.data,
                             .y = y.device.data};
    test_context(t, "range of products, round %d", round);
    t->backend->ops->scan(t->backend, &call);
    pair_download(t, &y);
    check_real_line(t, &call, x.host, y.host, 0, 1);
}

void test_scan(struct test *t) {
    test_rounds(t, 320, check_scan);
    test_rounds(t, 90, check_wrapping);
    test_rounds(t, 2, check_product_range);
}
