// When work must end early: once it is cancelled, or at a set time. Zeros mean neither.
#pragma once

#include "util/portable.h"

// Whoever cancels may give any other cause, such as a signal's number.
enum { DEADLINE_STANDS = 0, DEADLINE_TIMED_OUT = -1 };

struct deadline {
    int cause; // atomic, and the first stands
    double at; // by clock_seconds, or 0 for no time; set only while nobody polls
};

// These are lock-free, for any thread or signal handler. A NULL deadline never passes.
C_LINKAGE void deadline_cancel(struct deadline *deadline, int cause);
C_LINKAGE int deadline_cause(struct deadline *deadline);

static inline bool deadline_has_passed(struct deadline *deadline) {
    return deadline_cause(deadline) != DEADLINE_STANDS;
}
