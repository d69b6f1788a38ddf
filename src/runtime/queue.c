#include "runtime/queue.h"

#include "util/clock.h"

uint64_t board_changes(struct board *board) {
    pthread_mutex_lock(&board->lock);
    uint64_t changes = board->changes;
    pthread_mutex_unlock(&board->lock);
    return changes;
}

void board_wait(struct board *board, uint64_t changes_seen, double seconds) {
    struct timespec until = clock_after(seconds);
    pthread_mutex_lock(&board->lock);
    if (board->changes == changes_seen)
        pthread_cond_timedwait(&board->changed, &board->lock, &until);
    pthread_mutex_unlock(&board->lock);
}

void board_back_off(struct board *board, uint64_t changes_seen, double *pause) {
    *pause = fmin(1.25 * *pause + 5e-6, 1e-3);
    board_wait(board, changes_seen, *pause);
}

static void announce_and_unlock(struct board *board) {
    board->changes++;
    pthread_cond_broadcast(&board->changed);
    pthread_mutex_unlock(&board->lock);
}

void queue_push(struct queue *queue, struct task *task) {
    pthread_mutex_lock(&queue->board->lock);
    task->next = NULL;
    if (queue->head)
        queue->tail->next = task;
    else
        queue->head = task;
    queue->tail = task;
    announce_and_unlock(queue->board);
}

struct task *queue_pop(struct queue *queue) {
    pthread_mutex_lock(&queue->board->lock);
    struct task *task = queue->head;
    if (task)
        queue->head = task->next;
    pthread_mutex_unlock(&queue->board->lock);
    return task;
}

struct task *queue_await(struct queue *queue) {
    for (;;) {
        uint64_t seen = board_changes(queue->board);
        struct task *task = queue_pop(queue);
        if (task || queue_is_drained(queue))
            return task;
        board_wait(queue->board, seen, 1);
    }
}

void queue_close(struct queue *queue) {
    pthread_mutex_lock(&queue->board->lock);
    queue->closed = true;
    announce_and_unlock(queue->board);
}

bool queue_is_drained(struct queue *queue) {
    pthread_mutex_lock(&queue->board->lock);
    bool drained = queue->closed && !queue->head;
    pthread_mutex_unlock(&queue->board->lock);
    return drained;
}
