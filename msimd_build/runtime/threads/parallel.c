/* Schedules one parallel loop. It starts on the calling thread alone, unless it is expected to be long, and is
 * offered to the pool once the clock shows that threads will pay. */
#include "float_mode.h"
#include "parallel.h"
#include "system.h"

/* In nanoseconds. */
enum {
    WORTH_SHARING = 20000,       /* work that outweighs waking a thread */
    LONG_ENOUGH_TO_JUDGE = 2000, /* less says more about cold caches than about the loop */
};

/* The most that a range may take of a loop, in case its units suddenly grow dear. */
enum { RANGES_ALONE = 4, RANGES_PER_THREAD = 16, GRAIN_GROWTH = 8 };

typedef struct {
    msimd_offer offer; /* first, so that a pointer to it is one to the loop */
    msimd_task *task, *inspector;
    const msimd_word *captured;
    msimd_caller *caller;
    int64_t count, threads;
    msimd_float_mode float_mode;
    msimd_atomic next;      /* the first unit that nobody has claimed */
    msimd_atomic busy_time; /* summed over the threads */
    msimd_atomic failure_lock;
    int64_t failed_at; /* the first unit of the lowest range that failed, or `count` */
    msimd_failure failure;
} loop;

/* Ranges are claimed in rising order, so all below a failed one are under way, and will finish or fail in turn. */
static void record_failure(loop *self, int64_t first, const msimd_failure *failure) {
    msimd_store(&self->next, self->count);
    while (!msimd_replace(&self->failure_lock, 0, 1)) msimd_yield();
    if (first < self->failed_at) self->failed_at = first, self->failure = *failure;
    msimd_store(&self->failure_lock, 0);
}

static void run_range(loop *self, msimd_call *call, int64_t first, int64_t last) {
    if (self->task(call, self->captured, first, last) != 0) record_failure(self, first, &call->failure);
    if (call->blocks) msimd_free_blocks(call);
}

/* Claims and runs ranges until there are none left. */
static void take_part(loop *self, msimd_call *call) {
    int64_t start = msimd_now(), before = start, grain = 1, first;
    while ((first = msimd_load(&self->next)) < self->count && !msimd_is_interrupted(call)) {
        int64_t limit = msimd_min(self->count / RANGES_PER_THREAD, (self->count - first) / 2) / self->threads;
        grain = msimd_min(grain, msimd_max(limit, 1));
        if (!msimd_replace(&self->next, first, first + grain)) continue;
        run_range(self, call, first, first + grain);
        int64_t now = msimd_now();
        grain = msimd_next_steps(grain, now - before);
        before = now;
        msimd_heed_signals(call, now);
    }
    msimd_add(&self->busy_time, before - start);
}

static void help(msimd_offer *offer) {
    loop *self = (loop *)offer;
    msimd_call call = {.caller = self->caller, .on_worker = true};
    msimd_set_float_mode(&self->float_mode);
    take_part(self, &call);
}

static bool are_independent(loop *self, msimd_call *call, int64_t first) {
    bool passed = !self->inspector || self->inspector(call, self->captured, first, self->count) == 0;
    msimd_free_blocks(call);
    return passed;
}

static void run_shared(loop *self, msimd_call *call, int64_t first) {
    const msimd_pool *pool = msimd_shared_pool();
    self->threads = msimd_min(pool->thread_count(), self->count - first);
    msimd_store(&self->next, first);
    msimd_detach(call);
    if (self->threads == 1 || !are_independent(self, call, first)) {
        self->threads = 1;
        take_part(self, call);
        return;
    }
    self->offer.help = help;
    self->offer.seats = self->threads - 1;
    msimd_get_float_mode(&self->float_mode);
    pool->offer(&self->offer);
    take_part(self, call);
    while (!pool->withdraw(&self->offer)) msimd_heed_signals(call, msimd_now());
}

/* Runs units until the loop ends or proves long, and returns the first that is left. */
static int64_t run_alone(loop *self, msimd_call *call, int64_t *elapsed) {
    int64_t start = msimd_now(), done = 0, limit = (self->count - 1) / RANGES_ALONE + 1;
    for (int64_t grain = 1; done < self->count; grain = grain < limit / GRAIN_GROWTH ? grain * GRAIN_GROWTH : limit) {
        int64_t last = done + msimd_min(grain, self->count - done);
        run_range(self, call, done, last);
        if (self->failed_at < self->count) return self->count;
        done = last;
        *elapsed = msimd_now() - start;
        msimd_heed_signals(call, start + *elapsed);
        if (*elapsed < LONG_ENOUGH_TO_JUDGE) continue;
        double still_to_come = (double)*elapsed / (double)done * (double)(self->count - done);
        if (*elapsed > WORTH_SHARING || still_to_come > WORTH_SHARING) break;
    }
    return done;
}

/* The compiler cannot see inner trip counts, and a loop of two long units is half over before the clock can tell.
 * So each loop remembers by what power of two its guess was last badly off. Loops may share a cell, at worst at a
 * cost in speed. */
static msimd_atomic *correction_of(msimd_task *task) {
    static msimd_atomic corrections[251];
    return &corrections[(uintptr_t)task / 16 % (sizeof corrections / sizeof *corrections)];
}

static bool seems_long(int64_t work, int64_t correction) {
    return correction < 0 ? work >> -correction > WORTH_SHARING : work > (int64_t)WORTH_SHARING >> correction;
}

static int64_t floor_log2(int64_t value) { return value > 1 ? 1 + floor_log2(value / 2) : 0; }

int32_t msimd_parallel(msimd_call *call, msimd_task *task, msimd_task *inspector, const msimd_word *captured,
                       int64_t count, int64_t work) {
    if (count <= 0) return 0;
    loop self = {
        .task = task, .inspector = inspector, .captured = captured, .caller = call->caller, .count = count, .failed_at = count,
    };
    msimd_call share = {.caller = call->caller, .on_worker = call->on_worker};
    msimd_atomic *correction = correction_of(task);
    work = msimd_max(work, 1);

    bool seemed_long = seems_long(work, msimd_load(correction));
    int64_t elapsed = 0, done = seemed_long ? 0 : run_alone(&self, &share, &elapsed);
    if (done < count) run_shared(&self, &share, done);
    elapsed += msimd_load(&self.busy_time);
    if (seemed_long ? elapsed < WORTH_SHARING / 2 : elapsed > WORTH_SHARING * 2)
        msimd_store(correction, floor_log2(elapsed) - floor_log2(work));

    if (self.offer.is_orphaned) msimd_fail(call, "RuntimeError", "the process forked during a parallel loop", 0, 0);
    else if (self.failed_at < count) call->failure = self.failure;
    else return msimd_is_interrupted(call);
    return 1;
}
