#include "runtime/ticker.h"

static void *keep_ticking(void *context) {
    struct ticker *ticker = context;
    for (;;) {
        condition_wait(&ticker->condition, 0, ticker->period);
        if (condition_changes(&ticker->condition) > 0)
            return NULL;
        ticker->tick(ticker->context);
    }
}

bool ticker_start(struct ticker *ticker, double period, void (*tick)(void *context), void *context) {
    *ticker = (struct ticker){tick, context, period, CONDITION_INITIALIZER};
    ticker->is_running = pthread_create(&ticker->thread, NULL, keep_ticking, ticker) == 0;
    return ticker->is_running;
}

void ticker_stop(struct ticker *ticker) {
    if (!ticker->is_running)
        return;
    queue_close(&(struct queue){&ticker->condition});
    pthread_join(ticker->thread, NULL);
    ticker->is_running = false;
}
