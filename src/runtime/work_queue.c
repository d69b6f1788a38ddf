#include "runtime/pipeline.h"

#include <math.h>
#include <stdlib.h>

static double task_weight(const struct job_record *record, const struct job_plan *plan) {
    return problem_weight(&record->job) * (double)record->unfinished / (double)plan->tasks;
}

static int most_urgent_first(const void *left, const void *right) {
    const struct turn *a = left;
    const struct turn *b = right;
    return a->urgency != b->urgency ? (a->urgency < b->urgency) * 2 - 1
                                    : (a->job > b->job) - (a->job < b->job);
}

// Jobs go in the order of their paths, except that tasks which would hold up the end go first.
bool work_queue_start(struct work_queue *work, struct run_state *state, int ranks, int threads) {
    const struct problem_file *problems = &state->problems;
    *work = (struct work_queue){state, calloc((size_t)problems->job_count, sizeof *work->turns),
                                .least_chunk = threads, .chunk = threads};
    if (!work->turns)
        return false;
    for (int64_t job = 0; job < problems->job_count; job++) {
        if (state->plans[job].tasks == 0)
            continue;
        work->turns[work->turn_count++] =
            (struct turn){job, task_weight(&problems->jobs[job], &state->plans[job])};
        work->weight += problem_weight(&problems->jobs[job].job) * (double)problems->jobs[job].unfinished;
    }
    for (struct turn *turn = work->turns; turn < work->turns + work->turn_count; turn++)
        if (ranks == 1 || turn->urgency * ranks < HEAVY_TASK_SHARE * work->weight)
            turn->urgency = 0;
    qsort(work->turns, (size_t)work->turn_count, sizeof *work->turns, most_urgent_first);
    return true;
}

void work_queue_end(struct work_queue *work) {
    free(work->turns);
}

static bool next_of_job(struct work_queue *work, int64_t job_index, struct task_order *order) {
    const struct job_record *record = &work->state->problems.jobs[job_index];
    const struct job_plan *plan = &work->state->plans[job_index];
    const struct job *job = &record->job;
    const struct kind *kind = kind_of(job);
    *order =
        (struct task_order){.job_index = job_index, .job = *job, .count = 1, .is_piece = plan->pieces > 1};
    if (order->is_piece) {
        if (work->next == plan->pieces)
            return false;
        order->piece = kind->piece(job, work->next++);
        order->weight = task_weight(record, plan);
        return true;
    }
    bool by_trial = kind->is_unpredictable && kind->is_unpredictable(job);
    struct range found =
        result_file_find_unfinished(work->state->results, record, work->next,
                                    by_trial ? min_size(work->chunk, plan->chunk) : plan->chunk);
    order->first = found.first;
    order->count = found.count;
    order->weight = problem_weight(job) * (double)found.count;
    work->next = found.first + found.count;
    return found.count > 0;
}

bool work_queue_next(struct work_queue *work, struct task_order *order) {
    for (; work->turn < work->turn_count; work->turn++) {
        if (next_of_job(work, work->turns[work->turn].job, order))
            return true;
        work->next = 0;
        work->chunk = work->least_chunk;
    }
    return false;
}

void work_queue_learn(struct work_queue *work, const struct task *task) {
    if (work->turn == work->turn_count || task->order.job_index != work->turns[work->turn].job)
        return;
    double growth = fmin(TRIAL_CHUNK_SECONDS / (task->seconds.compute + 1e-9), TRIAL_CHUNK_GROWTH);
    work->chunk = max_size((int64_t)(growth * (double)task->order.count), work->least_chunk);
}
