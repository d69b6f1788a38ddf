#include "runtime/queue.h"

#include "util/clock.h"

uint64_t condition_changes(struct condition *condition) {
    pthread_mutex_lock(&condition->lock);
    uint64_t changes = condition->changes;
    pthread_mutex_unlock(&condition->lock);
    return changes;
}

void condition_wait(struct condition *condition, uint64_t changes_seen, double seconds) {
    struct timespec until = clock_after(seconds);
    pthread_mutex_lock(&condition->lock);
    if (condition->changes == changes_seen)
        pthread_cond_timedwait(&condition->changed, &condition->lock, &until);
    pthread_mutex_unlock(&condition->lock);
}

void condition_back_off(struct condition *condition, uint64_t changes_seen, double *pause) {
    *pause = fmin(1.25 * *pause + 5e-6, 1e-3);
    condition_wait(condition, changes_seen, *pause);
}

static void announce_and_unlock(struct condition *condition) {
    condition->changes++;
    pthread_cond_broadcast(&condition->changed);
    pthread_mutex_unlock(&condition->lock);
}

void queue_push(struct queue *queue, struct task *task) {
    pthread_mutex_lock(&queue->condition->lock);
    task->next = NULL;
    if (queue->head)
        queue->tail->next = task;
    else
        queue->head = task;
    queue->tail = task;
    announce_and_unlock(queue->condition);
}

struct task *queue_pop(struct queue *queue) {
    pthread_mutex_lock(&queue->condition->lock);
    struct task *task = queue->head;
    if (task)
        queue->head = task->next;
    pthread_mutex_unlock(&queue->condition->lock);
    return task;
}

struct task *queue_await(struct queue *queue) {
    for (;;) {
        uint64_t seen = condition_changes(queue->condition);
        struct task *task = queue_pop(queue);
        if (task || queue_is_drained(queue))
            return task;
        condition_wait(queue->condition, seen, 1);
    }
}

void queue_close(struct queue *queue) {
    pthread_mutex_lock(&queue->condition->lock);
    queue->closed = true;
    announce_and_unlock(queue->condition);
}

bool queue_is_drained(struct queue *queue) {
    pthread_mutex_lock(&queue->condition->lock);
    bool drained = queue->closed && !queue->head;
    pthread_mutex_unlock(&queue->condition->lock);
    return drained;
}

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
