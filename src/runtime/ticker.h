// A thread that makes one call again and again, whatever the other threads are busy with.
#pragma once

#include "runtime/queue.h"

struct ticker {
    void (*tick)(void *context);
    void *context;
    double period; // in seconds
    struct condition condition;
    pthread_t thread;
    bool is_running;
};

bool ticker_start(struct ticker *ticker, double period, void (*tick)(void *context), void *context);

// Waits for a call that is under way. It takes a ticker that is all zeros, too.
void ticker_stop(struct ticker *ticker);
