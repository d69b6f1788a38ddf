// When work must end early: once it is cancelled, or at a set time. Zeros mean neither.
//
// A deadline that has passed stays so. Threads may therefore skip their work when they see that, as long as
// whoever started them looks too, afterwards, and then trusts none of it.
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

// For step `step` of a loop whose steps take about that many nanoseconds each. A cancellation shows at once,
// but the clock is read only every millisecond or so.
static inline bool deadline_poll(struct deadline *deadline, int64_t step, int64_t nanoseconds) {
    const uint64_t period = 1 << 20;
    return deadline && (__atomic_load_n(&deadline->cause, __ATOMIC_RELAXED) != DEADLINE_STANDS ||
                        ((uint64_t)(step + 1) * (uint64_t)nanoseconds % period < (uint64_t)nanoseconds &&
                         deadline_has_passed(deadline)));
}
