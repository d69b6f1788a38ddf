// Queues of tasks between one rank's threads. They share a condition, so that a thread can wait for all of
// them.
#pragma once

#include "runtime/task.h"

#include <pthread.h>

struct condition {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    uint64_t changes;
};

#define CONDITION_INITIALIZER                                                                                \
    { PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, 0 }

struct queue {
    struct condition *condition;
    struct task *head, *tail;
    bool closed;
};

// Read this before looking at the queues, and pass it to condition_wait, so that no change is missed.
uint64_t condition_changes(struct condition *condition);
void condition_wait(struct condition *condition, uint64_t changes_seen, double seconds);

// For threads that also poll MPI: waits a little longer each time, up to a millisecond. Reset *pause to 0
// after any progress.
void condition_back_off(struct condition *condition, uint64_t changes_seen, double *pause);

void queue_push(struct queue *queue, struct task *task);

// NULL if it is empty.
struct task *queue_pop(struct queue *queue);

// Waits for a task. NULL once the queue is drained.
struct task *queue_await(struct queue *queue);

// No more will be pushed.
void queue_close(struct queue *queue);
bool queue_is_drained(struct queue *queue);

// A thread that makes one call again and again, whatever the other threads are busy with.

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
