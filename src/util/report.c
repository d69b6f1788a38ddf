#include "util/report.h"

#include "util/json.h"

#include "util/clock.h"
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static enum verbosity verbosity = VERBOSITY_NORMAL;

void report_set_verbosity(enum verbosity level) {
    verbosity = level;
}

void report_passing(const char *line) {
    static bool is_shown;
    flockfile(stdout);
    if (verbosity == VERBOSITY_NORMAL && (line[0] || is_shown))
        printf("%s\033[K\r", line);
    is_shown = line[0];
    fflush(stdout);
    funlockfile(stdout);
}

// A name from a file must not steer the terminal. One that is not in UTF-8 takes a lone byte from 0x80 to
// 0x9f as a control, too.
static void mask_controls(char *line) {
    char *kept = line;
    for (const unsigned char *next = (const unsigned char *)line; *next;) {
        int length = utf8_sequence_length(next);
        bool is_control = utf8_is_wide_control(next) || (*next >= 0x7f && *next < 0xa0) ||
                          (*next < ' ' && *next != '\n' && *next != '\t');
        const unsigned char *end = next + (length > 0 ? length : 1);
        if (is_control)
            *kept++ = '?';
        for (; !is_control && next < end; next++)
            *kept++ = (char)*next;
        next = end;
    }
    *kept = '\0';
}

static void print_line(enum verbosity needed, FILE *stream, const char *prefix, const char *format,
                       va_list values) {
    if (verbosity < needed)
        return;
    char line[8192];
    vsnprintf(line, sizeof line, format, values);
    mask_controls(line);
    flockfile(stdout);
    report_passing("");
    fprintf(stream, "%s%s\n", prefix, line);
    fflush(stream);
    funlockfile(stdout);
}

void report_info(const char *format, ...) {
    va_list values;
    va_start(values, format);
    print_line(VERBOSITY_NORMAL, stdout, "", format, values);
    va_end(values);
}

void report_warning(const char *format, ...) {
    va_list values;
    va_start(values, format);
    print_line(VERBOSITY_QUIET, stderr, "quintet: warning: ", format, values);
    va_end(values);
}

bool report_error(const char *format, ...) {
    va_list values;
    va_start(values, format);
    print_line(VERBOSITY_QUIET, stderr, "quintet: ", format, values);
    va_end(values);
    return false;
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct stage current;

void stage_begin(const char *activity, const char *unit, int64_t total) {
    pthread_mutex_lock(&lock);
    current = (struct stage){activity, unit, 0, total, clock_seconds()};
    pthread_mutex_unlock(&lock);
}

void stage_reach(int64_t done) {
    pthread_mutex_lock(&lock);
    current.done = done;
    pthread_mutex_unlock(&lock);
}

void stage_end(void) {
    stage_begin(NULL, NULL, 0);
}

struct stage stage_now(void) {
    pthread_mutex_lock(&lock);
    struct stage stage = current;
    pthread_mutex_unlock(&lock);
    return stage;
}
