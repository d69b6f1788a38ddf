// The check of one problem's answers: its way to the arrays, its scratch memory, and what it has found.
#pragma once

#include "core/job.h"
#include "core/status.h"
#include "util/deadline.h"

enum { MISS_BITS = 40, VERIFY_TILE_ELEMENTS = 1 << 22 };

// Arrays are numbered inputs first.
enum { MAX_ARRAYS = MAX_INPUTS + MAX_OUTPUTS, NO_ARRAY = -1 };

static inline int output_array(int output) {
    return MAX_INPUTS + output;
}

static inline const struct job_array *array_of(const struct job *job, int array) {
    return array < MAX_INPUTS ? &job->inputs[array] : &job->outputs[array - MAX_INPUTS];
}

enum verify_state { VERIFY_SOUND, VERIFY_WRONG, VERIFY_ABANDONED };

// Of what has no cheap test.
enum recomputing { RECOMPUTE_AUTO, RECOMPUTE_ALWAYS, RECOMPUTE_NEVER };

struct backend;

struct verify_buffer {
    void *data;
    int64_t bytes;
};

struct verify_context {
    const struct job *job;
    enum status status;         // as the result file has it; always an answer
    uint64_t seed, common_seed; // its own, and that of all problems
    int threads;
    struct deadline *deadline; // or NULL
    int64_t memory;            // left for scratch
    enum recomputing recomputing;
    struct backend *helper; // or NULL; what comes from it is tested, never trusted
    double allowance;       // of steps for a search: 0, those that the verifier asked for, or infinity
    unsigned known_outputs; // a bit for each that is known to be right, and so needs no proof

    // Each array lies whole in memory, or else is read by tiles. A read that fails has ended the check.
    const void *whole[MAX_ARRAYS];
    bool (*read)(struct verify_context *ctx, int array, struct tile tile, void *data);
    void *context;
    const bool *by_columns; // per array: whether tiles of whole columns are the cheap ones

    // A verifier may stand in for an input that the job lacks, by forming its tiles from the others.
    bool (*form[MAX_INPUTS])(struct verify_context *ctx, struct tile tile, void *data);
    void *former;

    const void *shared; // from the verifier's `study_shared`, or NULL

    enum verify_state state;
    unsigned findings; // a bit for each of the verifier's
    int flawed_array;  // or NO_ARRAY
    struct strbuf flaw;

    struct scratch *scratch;
    struct verify_buffer fetched;
    struct verify_buffer buffers[MAX_ARRAYS]; // for tiles; the caller may lend some
};

static inline bool verify_is_sound(const struct verify_context *ctx) {
    return ctx->state == VERIFY_SOUND;
}

static inline void verify_note(struct verify_context *ctx, int finding) {
    ctx->findings |= 1U << finding;
}

// The first of these two stands. Both return false.
bool verify_refute(struct verify_context *ctx, int array, const char *format, ...) PRINTF_LIKE(3);
bool verify_abandon(struct verify_context *ctx, struct strbuf why);

// For long loops. A deadline that has passed abandons the check.
bool verify_goes_on(struct verify_context *ctx);

// Zeros that last until verify_end. Without room for them, the first abandons the check; both return NULL.
void *verify_alloc(struct verify_context *ctx, int64_t count, int64_t size);
void *verify_try_alloc(struct verify_context *ctx, int64_t count, int64_t size);
void verify_end(struct verify_context *ctx);

// Ends a check that was a copy of this one, and takes its findings, its flaw, its scratch and what it shares.
void verify_take_over(struct verify_context *ctx, const struct verify_context *copy);

// Clears the helper's fault. Returns false if it had one: a want of memory, or any other, which abandons the
// check.
bool verify_heed_helper(struct verify_context *ctx);
void verify_distrust_helper(struct verify_context *ctx);

// A block of the helper's on the host, until the next; without data once the check is not sound.
struct matrix verify_fetch(struct verify_context *ctx, struct matrix block);

// Within host memory, on its threads.
void verify_copy(const struct verify_context *ctx, struct matrix to, struct matrix from);

// A view lasts until the next one of the same array. Its data is NULL once the check is not sound.
struct matrix verify_view(struct verify_context *ctx, int array, struct tile tile);
struct matrix verify_view_all(struct verify_context *ctx, int array);

// A scalar's value, or 0 once the check is not sound.
double verify_real(struct verify_context *ctx, int array);
uint64_t verify_integer(struct verify_context *ctx, int array);

// All of an array, in tiles of any shape, for as long as the check is sound:
//     for (struct pass pass = verify_pass(ctx, array); pass_next(&pass);) use(pass.tile, pass.values);
struct pass {
    struct tile tile;
    struct matrix values;
    struct verify_context *ctx;
    int array;
    struct tiling tiling;
};

struct pass verify_pass(struct verify_context *ctx, int array);
bool pass_next(struct pass *pass);

// Calls `work` on ranges that cover `count` items, from several threads if they are worth it.
void verify_spread(const struct verify_context *ctx, int64_t count, int64_t steps_each,
                   void (*work)(void *context, int64_t first, int64_t end), void *context);

// For such threads: keeps the lower of `*first`, which starts as INT64_MAX, and `position`.
void note_first(int64_t *first, int64_t position);
