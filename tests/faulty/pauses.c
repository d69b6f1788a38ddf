// Linked into a copy of quintet, this holds one thread still while a test does something to the files:
//
//     QUINTET_PAUSE_AT=STAGE, or N for just before the N-th read of values, counted from 0
//
// It creates the file `paused`, and goes on when that is removed.
#include "io/problem/file.h"
#include "util/report.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void real_stage_begin(const char *activity, const char *unit, int64_t total) __asm__("__real_stage_begin");
void paused_stage_begin(const char *activity, const char *unit, int64_t total) __asm__("__wrap_stage_begin");
void real_read(struct problem_file *file, const struct job_record *record, int input,
               struct statuses *statuses, void *data) __asm__("__real_problem_file_read");
void paused_read(struct problem_file *file, const struct job_record *record, int input,
                 struct statuses *statuses, void *data) __asm__("__wrap_problem_file_read");
bool real_read_tile(struct problem_file *file, const struct job_record *record, int input, struct tile tile,
                    struct statuses *statuses, void *data) __asm__("__real_problem_file_read_tile");
bool paused_read_tile(struct problem_file *file, const struct job_record *record, int input, struct tile tile,
                      struct statuses *statuses, void *data) __asm__("__wrap_problem_file_read_tile");

static void pause_if_at(const char *place) {
    static atomic_bool has_paused;
    const char *wanted = getenv("QUINTET_PAUSE_AT");
    if (!wanted || strcmp(wanted, place) != 0 || atomic_exchange(&has_paused, true))
        return;
    close(creat("paused", 0600));
    while (access("paused", F_OK) == 0)
        usleep(1000);
}

static void count_read(void) {
    static atomic_int reads;
    pause_if_at(strbuf_format("%d", reads++).text);
}

void paused_stage_begin(const char *activity, const char *unit, int64_t total) {
    pause_if_at(activity);
    real_stage_begin(activity, unit, total);
}

void paused_read(struct problem_file *file, const struct job_record *record, int input,
                 struct statuses *statuses, void *data) {
    count_read();
    real_read(file, record, input, statuses, data);
}

bool paused_read_tile(struct problem_file *file, const struct job_record *record, int input, struct tile tile,
                      struct statuses *statuses, void *data) {
    count_read();
    return real_read_tile(file, record, input, tile, statuses, data);
}
