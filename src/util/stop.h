// The program's own deadline, which signals, --time-limit and faults set. The library never sees this state.
#pragma once

#include "util/deadline.h"
#include "util/report.h"

// A signal's number is a cause too.
enum { STOP_NONE = DEADLINE_STANDS, STOP_OTHER_RANK = -2, STOP_FAULT = -3 };

struct deadline *stop_deadline(void);

// From now on USR1, USR2, TERM and INT request a stop. INT again, a second later or more, ends the process.
// Call it again after starting a library that may install handlers of its own.
void stop_on_signals(void);

// By clock_seconds. Call before any other thread starts.
void stop_at(double seconds);

void stop_request(int cause);
int stop_cause(void);

static inline bool stop_is_requested(void) {
    return stop_cause() != STOP_NONE;
}

// A run that is still starting gets a moment to finish that, so that it leaves a file to resume.
bool stop_is_overdue(void);

// "SIGTERM", "the time limit"
struct strbuf stop_describe(void);
