#include "util/deadline.h"

#include "util/clock.h"

// The builtins, since C++ reads the struct too and has no _Atomic.
void deadline_cancel(struct deadline *deadline, int cause) {
    int expected = DEADLINE_STANDS;
    __atomic_compare_exchange_n(&deadline->cause, &expected, cause, false, __ATOMIC_SEQ_CST,
                                __ATOMIC_SEQ_CST);
}

int deadline_cause(struct deadline *deadline) {
    if (!deadline)
        return DEADLINE_STANDS;
    if (deadline->at > 0 && clock_seconds() >= deadline->at)
        deadline_cancel(deadline, DEADLINE_TIMED_OUT);
    return __atomic_load_n(&deadline->cause, __ATOMIC_SEQ_CST);
}
