#include "util/stop.h"

#include "util/clock.h"

#include <signal.h>
#include <stdatomic.h>

static const double GRACE_SECONDS = 2;
static const struct {
    int number;
    const char *name;
} signals[] = {{SIGUSR1, "SIGUSR1"}, {SIGUSR2, "SIGUSR2"}, {SIGTERM, "SIGTERM"}, {SIGINT, "SIGINT"}};

static struct deadline deadline;
static _Atomic double requested_at;

struct deadline *stop_deadline(void) {
    return &deadline;
}

void stop_request(int cause) {
    atomic_compare_exchange_strong(&requested_at, &(double){0}, clock_seconds());
    deadline_cancel(&deadline, cause);
}

static void on_signal(int number) {
    stop_request(number);
    if (number == SIGINT && clock_seconds() - requested_at >= 1) {
        signal(SIGINT, SIG_DFL);
        raise(SIGINT);
    }
}

void stop_on_signals(void) {
    sigset_t all;
    sigemptyset(&all);
    for (int i = 0; i < COUNT_OF(signals); i++) {
        sigaction(signals[i].number, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART},
                  NULL);
        sigaddset(&all, signals[i].number);
    }
    sigprocmask(SIG_UNBLOCK, &all, NULL); // a parent's mask is inherited
}

void stop_at(double seconds) {
    deadline.at = seconds;
}

int stop_cause(void) {
    int cause = deadline_cause(&deadline);
    if (cause == DEADLINE_TIMED_OUT) // the grace counts from when that is first seen
        stop_request(cause);
    return cause;
}

bool stop_is_overdue(void) {
    return stop_is_requested() && clock_seconds() - requested_at >= GRACE_SECONDS;
}

struct strbuf stop_describe(void) {
    int cause = stop_cause();
    for (int i = 0; i < COUNT_OF(signals); i++)
        if (signals[i].number == cause)
            return strbuf_format("%s", signals[i].name);
    return strbuf_format("%s", cause == DEADLINE_TIMED_OUT ? "the time limit"
                               : cause == STOP_FAULT       ? "a fault"
                                                           : "a signal to another rank");
}
