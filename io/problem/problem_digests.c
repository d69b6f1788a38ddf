// The digests of single problems. Integers count by their values, whatever their widths.
#include "io/problem/digest.h"

#include "util/stop.h"

#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { BLOCK_WORDS = 1024 };
#define THREADED_BYTES (256 * KIB)
#define LARGE_BYTES (16 * MIB) // larger inputs may never be in memory whole, and count as they are stored

static struct hash hash_of(const void *data, int64_t bytes, uint64_t seed) {
    XXH128_hash_t hash = XXH3_128bits_withSeed(data, (size_t)bytes, seed);
    return (struct hash){hash.low64, hash.high64};
}

static struct hash hash_integers(const void *data, enum dtype type, int64_t count) {
    struct hash sum = {0};
    uint64_t block[BLOCK_WORDS];
    for (int64_t first = 0; first < count; first += BLOCK_WORDS) {
        int64_t length = min_size(BLOCK_WORDS, count - first);
        uint64_t all = 0;
        for (int64_t i = 0; i < length; i++)
            all |= block[i] = load_integer(data, type, first + i);
        bool is_past_signed = type == DTYPE_U64 && all >> 63;
        sum =
            hash_sum(sum, hash_of(block, length * (int64_t)sizeof *block, (uint64_t)first + is_past_signed));
    }
    return sum;
}

// Without the words that only repeat the sign.
static struct hash hash_big_integers(const uint64_t *words, int64_t width, int64_t count) {
    struct hash sum = {0};
    for (int64_t i = 0; i < count; i++, words += width) {
        int64_t length = width;
        while (length > 1 && words[length - 1] == (uint64_t)((int64_t)words[length - 2] >> 63))
            length--;
        sum = hash_sum(sum, hash_of(words, length * (int64_t)sizeof *words, (uint64_t)i));
    }
    return sum;
}

static bool holds_integers(enum dtype type) {
    return type == DTYPE_I32 || type == DTYPE_U32 || type == DTYPE_I64 || type == DTYPE_U64;
}

static struct hash hash_array(const struct job_array *array, const void *data) {
    if (dtype_is_words(array->type))
        return hash_big_integers(data, dtype_size(array->type) / (int64_t)sizeof(uint64_t),
                                 array_elements(array));
    return holds_integers(array->type) ? hash_integers(data, array->type, array_elements(array))
                                       : hash_of(data, array_bytes(array), 0);
}

// Widths that follow from the job's other problems do not count.
static struct hash hash_shape(struct hash hash, const char *name, const struct job_array *array,
                              bool is_output) {
    enum dtype type = array->type;
    int64_t sort = dtype_is_text(type)    ? DTYPE_TEXT
                   : dtype_is_words(type) ? DTYPE_WORDS
                   : holds_integers(type)
                       ? (is_output && dtype_is_signed_integer(type) ? DTYPE_I64 : DTYPE_U64)
                       : type;
    return hash_of((int64_t[]){(int64_t)hash.low, (int64_t)hash.high,
                               (int64_t)XXH3_64bits(name, strlen(name)), sort, array->axes, array->rows,
                               array->cols},
                   7 * sizeof(int64_t), is_output);
}

// Fields count by name, and options only unless they are 0, so that adding one to a kind changes no digest.
static struct hash hash_settings(const struct job_record *record) {
    const struct job *job = &record->job;
    const struct schema *schema = record->schema;
    struct hash hash = hash_of(schema->kind, (int64_t)strlen(schema->kind), job->column_major);
    for (int i = 0; schema->options[i].name; i++)
        if (job->options[i] != 0)
            hash = hash_number(hash_text(hash, schema->options[i].name), job->options[i]);
    for (int i = 0; schema->outputs[i].name; i++)
        if (job->outputs[i].present)
            hash = hash_shape(hash, schema->outputs[i].name, &job->outputs[i], true);
    for (int i = 0; schema->inputs[i].name; i++) {
        const struct source *source = &record->sources[i];
        if (job->inputs[i].present)
            hash = hash_shape(hash, schema->inputs[i].name, &job->inputs[i], false);
        if (job->inputs[i].tensor)
            hash = hash_bytes(hash, source->shape, source->axes * (int64_t)sizeof *source->shape);
    }
    return hash;
}

static bool is_large(const struct job_array *array) {
    return array_bytes(array) > LARGE_BYTES;
}

// A problem's digest is the hash of this. An input that a kind gains must leave the others' digests as they
// are.
struct parts {
    struct hash settings, inputs[MAX_INPUTS];
};

_Static_assert(MAX_INPUTS == 4, "result files record the hash of four inputs");

static void find_digests(const struct job *job, const struct statuses *statuses, const void *const *inputs,
                         struct parts shared, int threads, struct hash *digests) {
    int64_t bytes[MAX_INPUTS]; // of those that are hashed for each problem
    int64_t work = 0;
    for (int input = 0; input < MAX_INPUTS; input++) {
        const struct job_array *array = &job->inputs[input];
        bytes[input] = array->batched && !is_large(array) ? array_bytes(array) : 0;
        work += statuses->count * (bytes[input] + 64);
    }
#pragma omp parallel for num_threads(threads) if (work > THREADED_BYTES)
    for (int64_t i = 0; i < statuses->count; i++) {
        uint8_t status = statuses->status_codes[i];
        struct parts parts = shared;
        parts.settings.low += status; // zeros stand in for an invalid input
        for (int input = 0; input < MAX_INPUTS; input++)
            if (bytes[input] > 0)
                parts.inputs[input] =
                    hash_array(&job->inputs[input], (const char *)inputs[input] + i * bytes[input]);
        digests[i] = status == STATUS_OK || status == STATUS_INVALID ? hash_of(&parts, sizeof parts, 0)
                                                                     : (struct hash){0};
    }
}

// Only a caller that has read the input whole knows of a fault in it, so such a problem gets no digest.
static void add_large(struct problem_file *file, const struct job_record *record, int input,
                      const struct statuses *statuses, struct hash *digests) {
    for (int64_t i = 0; i < statuses->count; i++) {
        struct hash pair[2] = {digests[i]};
        bool is_known =
            statuses_is_open(statuses, i) && hash_is_known(digests[i]) &&
            digest_of_slab(file, record, input, input_slab(record, input, statuses->first + i), &pair[1]);
        digests[i] = is_known ? hash_of(pair, sizeof pair, 0) : (struct hash){0};
    }
}

void digests_of_problems(struct problem_file *file, const struct job_record *record,
                         const struct statuses *statuses, const void *const inputs[MAX_INPUTS],
                         struct hash *digests) {
    const struct job_array *arrays = record->job.inputs;
    struct parts shared = {hash_settings(record)};
    for (int input = 0; input < MAX_INPUTS; input++)
        if (!arrays[input].batched && !is_large(&arrays[input]) && array_bytes(&arrays[input]) > 0)
            shared.inputs[input] = hash_array(&arrays[input], inputs[input]);
    find_digests(&record->job, statuses, inputs, shared, (int)max_size(file->read_threads, 1), digests);
    for (int input = 0; input < MAX_INPUTS; input++)
        if (is_large(&arrays[input]))
            add_large(file, record, input, statuses, digests);
}

bool digests_visit(struct problem_file *file, const struct job_record *record, struct range problems,
                   digest_visitor *visit, void *context) {
    const struct job_array *arrays = record->job.inputs;
    int64_t each = 1;
    for (int input = 0; input < MAX_INPUTS; input++)
        each += arrays[input].batched ? min_size(array_bytes(&arrays[input]), LARGE_BYTES) : 0;
    int64_t step = clamp_size(LARGE_BYTES / each, 1, clamp_size(problems.count, 1, MOST_DIGESTS));
    struct hash *digests = calloc((size_t)step, sizeof *digests + 1);
    bool has_memory = digests != NULL;
    void *inputs[MAX_INPUTS] = {0};
    for (int input = 0; input < MAX_INPUTS; input++) {
        if (array_bytes(&arrays[input]) == 0 || is_large(&arrays[input]))
            continue;
        inputs[input] = malloc((size_t)((arrays[input].batched ? step : 1) * array_bytes(&arrays[input])));
        has_memory &= inputs[input] != NULL;
    }
    bool goes_on = has_memory || job_error(record, NULL, "there is no memory for its digests");
    for (int64_t first = problems.first, end = first + problems.count;
         goes_on && has_memory && first < end;) {
        struct range part = job_within_slice(record, (struct range){first, min_size(step, end - first)});
        struct error_list errors = FIRST_ERROR_ONLY;
        struct statuses statuses = {first, part.count, memset(digests + step, STATUS_OK, (size_t)step),
                                    &errors};
        for (int input = 0; input < MAX_INPUTS; input++)
            if (inputs[input])
                problem_file_read(file, record, input, &statuses, inputs[input]);
        digests_of_problems(file, record, &statuses, (const void *const *)inputs, digests);
        goes_on = visit(context, part, digests) && !stop_is_overdue();
        first += part.count;
    }
    for (int input = 0; input < MAX_INPUTS; input++)
        free(inputs[input]);
    free(digests);
    return goes_on;
}
