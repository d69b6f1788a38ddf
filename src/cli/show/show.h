// Printing what a problem file or a result file holds.
#pragma once

#include "core/status.h"
#include "io/result/view.h"
#include "runtime/status_counts.h"

#include <stdio.h>

enum show_format { SHOW_SUMMARY, SHOW_JSON, SHOW_CSV };

struct show_request {
    const char *path;
    enum show_format format;
    const char **patterns; // of --only
    int pattern_count;
    bool all;  // no limit on the jobs and failures listed
    bool full; // no limit on the size of the results printed
};

enum exit_code show_file(const struct show_request *request);

// What the formats share. A function that returns false has said why, or the output has failed.

struct showing {
    const struct show_request *request;
    struct file_view view;
    FILE *out;
    int write_error; // the first
};

bool show_summary(struct showing *showing);
bool show_json(struct showing *showing);
bool show_csv(struct showing *showing);

// Calls `visit` with each selected job open.
bool each_job(struct showing *showing, bool (*visit)(struct showing *showing, void *context), void *context);

// These go through the open job. A visitor that returns false fails the whole.
typedef bool problem_visitor(struct showing *showing, const struct view_block *block, int64_t row,
                             void *context);
bool each_problem(struct showing *showing, problem_visitor *visit, void *context);

// Consecutive problems without an answer, for the same reason.
struct failure {
    struct range problems;
    uint8_t status;
    const char *cause; // or NULL
};

bool each_failure(struct showing *showing,
                  void (*visit)(struct showing *showing, const struct failure *failure, void *context),
                  void *context);

struct job_figures {
    struct status_counts counts;
    struct value least[MOST_FIELDS], most[MOST_FIELDS]; // of the scalar fields, without blanks and NaNs
};

bool figures_gather(struct showing *showing, struct job_figures *figures);
void figures_add(struct status_counts *total, const struct status_counts *more);
int64_t figures_failures(const struct status_counts *counts);

// Whether the open job's problems, and one of its fields, are small enough to be printed one by one.
bool shows_problems(const struct showing *showing);
bool shows_array(const struct showing *showing, const struct view_field *field);

// The summary's table of the open job's problems, and their arrays.
bool print_results(struct showing *showing);

// Numbers and users' texts, as the formats print them.

struct number_text {
    char text[64];
};

// Of a number that is not complex, or a boolean; "" for a blank. A real reads back as the same one, and never
// as an integer.
struct number_text numeral_exact(struct value value);

// For people: reals are rounded to that many digits, a complex number is "1-2j", and a blank is "-".
struct number_text numeral_rounded(struct value value, int digits);

// The same with a big integer in full. It lasts to the end of the expression.
#define NUMERAL(value, digits)                                                                               \
    ((value).type == VALUE_BIG ? (value).text : numeral_rounded(value, digits).text)

// Control characters, and bytes that are not UTF-8, become \xNN, unless they are among those `kept`.
// `doubles_quotes` is for the inside of a quoted CSV cell.
void print_escaped(FILE *out, const char *text, const char *kept, bool doubles_quotes);

static inline void print_text(FILE *out, const char *text) {
    print_escaped(out, text, "", false);
}
