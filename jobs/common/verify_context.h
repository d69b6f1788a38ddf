// The check of one problem's answers: its way to the arrays, its scratch memory, and what it has found.
#pragma once

#include "core/job.h"
#include "core/status.h"

enum { MISS_BITS = 40, AUDIT_TILE_ELEMENTS = 1 << 22 };

// Arrays are numbered inputs first.
enum { MAX_ARRAYS = MAX_INPUTS + MAX_OUTPUTS, NO_ARRAY = -1 };

static inline int output_array(int output) {
    return MAX_INPUTS + output;
}

static inline const struct job_array *array_of(const struct job *job, int array) {
    return array < MAX_INPUTS ? &job->inputs[array] : &job->outputs[array - MAX_INPUTS];
}

enum audit_state { AUDIT_SOUND, AUDIT_WRONG, AUDIT_ABANDONED };

struct audit {
    const struct job *job;
    enum status status; // as the result file has it; always an answer
    uint64_t seed;
    int threads;
    int64_t memory;   // left for scratch
    double allowance; // of steps for recomputing: 0, those that the verifier asked for, or infinity

    // Each array lies whole in memory, or else is read by tiles. A read that fails has ended the audit.
    const void *whole[MAX_ARRAYS];
    bool (*read)(struct audit *audit, int array, struct tile tile, void *data);
    void *context;
    const bool *by_columns; // per array: whether tiles of whole columns are the cheap ones

    enum audit_state state;
    unsigned findings; // a bit for each of the verifier's
    int flawed_array;  // or NO_ARRAY
    struct phrase flaw;

    struct scratch *scratch;
    struct {
        void *data;
        int64_t bytes;
    } buffers[MAX_ARRAYS];
};

static inline bool audit_is_sound(const struct audit *audit) {
    return audit->state == AUDIT_SOUND;
}

static inline void audit_note(struct audit *audit, int finding) {
    audit->findings |= 1U << finding;
}

// The first of these two stands. Both return false.
bool audit_refute(struct audit *audit, int array, const char *format, ...) PRINTF_LIKE(3);
bool audit_abandon(struct audit *audit, struct phrase why);

// For long loops. A request to stop abandons the audit.
bool audit_goes_on(struct audit *audit);

// Zeros that last until audit_end. Without room for them, the first abandons the audit; both return NULL.
void *audit_alloc(struct audit *audit, int64_t count, int64_t size);
void *audit_try_alloc(struct audit *audit, int64_t count, int64_t size);
void audit_end(struct audit *audit);

// A view lasts until the next one of the same array. Its data is NULL once the audit is not sound.
struct matrix audit_view(struct audit *audit, int array, struct tile tile);
struct matrix audit_view_all(struct audit *audit, int array);

// A scalar's value, or 0 once the audit is not sound.
double audit_real(struct audit *audit, int array);
uint64_t audit_integer(struct audit *audit, int array);

// All of an array, in tiles of any shape, for as long as the audit is sound:
//     for (struct pass pass = audit_pass(audit, array); pass_next(&pass);) use(pass.tile, pass.values);
struct pass {
    struct tile tile;
    struct matrix values;
    struct audit *audit;
    int array;
    struct tiling tiling;
};

struct pass audit_pass(struct audit *audit, int array);
bool pass_next(struct pass *pass);

// Calls `work` on ranges that cover `count` items, from several threads if they are worth it.
void audit_spread(const struct audit *audit, int64_t count, int64_t steps_each,
                  void (*work)(void *context, int64_t first, int64_t end), void *context);

// For such threads: keeps the lower of `*first`, which starts as INT64_MAX, and `position`.
void note_first(int64_t *first, int64_t position);
