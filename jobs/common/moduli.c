#include "jobs/common/moduli.h"

#include "jobs/common/batch.h"
#include "util/draws.h"

#include <inttypes.h>

enum { REMEMBERED = 1024, PROBES = 8 };

struct modulus modulus_check(const struct job *job, int input, const void *data, enum modulus_need need,
                             struct statuses *statuses, int64_t problem) {
    static const char *const faults[] = {"too small", "not prime", "not 2"};
    static const char *const needs[] = {"a modulus of at least 2", "a prime modulus",
                                        "that modulus for packed bits"};
    enum dtype type = job->inputs[input].type;
    uint64_t value = job->inputs[input].present ? load_integer(data, type, 0) : 2;
    bool negative = dtype_is_signed_integer(type) && (int64_t)value < 0;
    if (!negative && (need == MODULUS_PRIME ? is_prime(value)
                      : need == MODULUS_TWO ? value == 2
                                            : value >= 2))
        return modulus_make(value);
    statuses_reject_input(statuses, problem, input, 0,
                          strbuf_format("%s%" PRIu64 " is %s; %s needs %s", negative ? "-" : "",
                                        negative ? 0 - value : value, faults[need], schema_of(job)->kind,
                                        needs[need]));
    return modulus_make(2);
}

// Where a small hash table has, or should get, one more than the place of that value.
static int64_t *slot_of(int64_t *table, const struct modulus *distinct, uint64_t value) {
    int64_t *slot = table + draw_word(value, 0) % REMEMBERED;
    for (int probe = 1; probe < PROBES && *slot && distinct[*slot - 1].value != value; probe++)
        slot++;
    return slot;
}

// A residue number system repeats a few moduli, and testing one takes longer than a GPU needs for its
// problem.
struct moduli moduli_of_batch(struct backend *backend, const struct batch *batch, int input,
                              enum modulus_need need) {
    const struct job_array *array = &batch->job->inputs[input];
    struct modulus *each = backend_host_scratch(backend, array->batched ? batch->count : 1, sizeof *each);
    struct modulus *distinct = backend_host_scratch(backend, array->batched ? batch->count : 1, sizeof *each);
    int64_t *place_of = backend_host_scratch(backend, array->batched ? batch->count : 1, sizeof *place_of);
    int64_t table[REMEMBERED + PROBES] = {0};
    struct moduli moduli = {each, 0, UINT64_MAX, 0, distinct, 0, place_of};
    for (int64_t i = 0; i < batch->count && backend_goes_on(backend, i, 1000); i++) {
        const void *data = batch_input(batch, input, i);
        uint64_t value = array->present ? load_integer(data, array->type, 0) : 2;
        int64_t *slot = slot_of(table, distinct, value);
        struct modulus m = *slot ? distinct[*slot - 1] : (struct modulus){0};
        if (!*slot || m.value != value) {
            m = modulus_check(batch->job, input, data, need, batch->statuses, i);
            slot = slot_of(table, distinct, m.value);
        }
        if (!*slot || distinct[*slot - 1].value != m.value) {
            distinct[moduli.distinct_count++] = m;
            *slot = moduli.distinct_count;
        }
        each[array->batched ? i : 0] = m;
        place_of[array->batched ? i : 0] = *slot - 1;
        moduli.smallest = m.value < moduli.smallest ? m.value : moduli.smallest;
        moduli.largest = m.value > moduli.largest ? m.value : moduli.largest;
        if (!array->batched && m.value == value) // so no problem needs a status
            break;
    }
    moduli.step = moduli.smallest < moduli.largest;
    return backend_failed(backend) ? (struct moduli){0} : moduli;
}

const struct modulus *moduli_on_backend(struct backend *backend, struct moduli moduli, int64_t count) {
    return backend_input(backend, moduli.each, (moduli.step ? count : 1) * (int64_t)sizeof *moduli.each);
}
