#include "jobs/common/moduli.h"

#include "jobs/common/batch.h"

#include <inttypes.h>

struct modulus modulus_check(const struct job *job, int input, const void *data, bool needs_prime,
                             struct statuses *statuses, int64_t problem) {
    enum dtype type = job->inputs[input].type;
    uint64_t value = load_integer(data, type, 0);
    bool negative = dtype_is_signed_integer(type) && (int64_t)value < 0;
    if (!negative && (needs_prime ? is_prime(value) : value >= 2))
        return modulus_make(value);
    statuses_reject_input(statuses, problem, input, 0,
                          strbuf_format("%s%" PRIu64 " is %s; %s needs %s", negative ? "-" : "",
                                        negative ? 0 - value : value, needs_prime ? "not prime" : "too small",
                                        kind_of(job)->schema.kind,
                                        needs_prime ? "a prime modulus" : "a modulus of at least 2"));
    return modulus_make(2);
}

struct modulus *moduli_of_batch(struct backend *backend, const struct batch *batch, int input,
                                bool needs_prime) {
    struct modulus *moduli = backend_host_alloc(backend, batch->count, sizeof *moduli);
    for (int64_t i = 0; i < batch->count && moduli && backend_goes_on(backend, i, 1000); i++) {
        const void *data = batch_input(batch, input, i);
        bool as_before =
            i > 0 && load_integer(data, batch->job->inputs[input].type, 0) == moduli[i - 1].value;
        moduli[i] = as_before ? moduli[i - 1]
                              : modulus_check(batch->job, input, data, needs_prime, batch->statuses, i);
    }
    return backend_failed(backend) ? NULL : moduli;
}
