/* Checks msimd_parallel with no Python. Run under a sanitizer, with MSIMD_NUM_THREADS=4 and a check's name. */
#define _GNU_SOURCE 1
#include "calls/call.c"
#include "interrupts/polling.c"
#include "threads/parallel.c"
#include "threads/pool.c"
#include "threads/posix.c"
#include "threads/thread_count.c"

#include <assert.h>
#include <fenv.h>

enum { THREADS = 4, MILLISECOND = 1000000 };
static const int64_t SEEMS_SHORT = 1, SEEMS_LONG = INT64_MAX;

/* These stand in for the interpreter. */
static msimd_atomic signal_pending;
const msimd_pool *msimd_shared_pool(void) { return &msimd_own_pool; }
void msimd_detach(msimd_call *call) {
    if (!call->on_worker) call->caller->detached = call->caller;
}
bool msimd_run_signal_handlers(msimd_caller *caller) {
    assert(caller->detached);
    return msimd_load(&signal_pending);
}

static void nap(int64_t nanoseconds) { nanosleep(&(struct timespec){0, nanoseconds}, NULL); }

static void forget_guesses(msimd_task *task) { msimd_store(correction_of(task), 0); }

typedef struct {
    int32_t status;
    msimd_failure failure;
    bool detached;
} outcome;

static outcome run(msimd_task *task, void *data, int64_t count, int64_t work) {
    msimd_caller caller = {0};
    msimd_call call = {.caller = &caller};
    int32_t status = msimd_parallel(&call, task, NULL, &(msimd_word){.p = data}, count, work);
    assert(!call.blocks);
    return (outcome){status, call.failure, caller.detached != NULL};
}

/* Plain writes, so that the sanitizer sees a unit run twice, or a loop that returns too early. */
static int32_t count_visits(msimd_call *call, const msimd_word *captured, int64_t first, int64_t last) {
    assert(first < last && msimd_allocate(call, 8, true, NULL, 0));
    for (int64_t unit = first; unit < last; unit++) ((int *)captured->p)[unit]++;
    return 0;
}

static void visit_each_once(int64_t count, int64_t work) {
    int *visits = calloc((size_t)count + 1, sizeof *visits);
    forget_guesses(count_visits);
    assert(run(count_visits, visits, count, work).status == 0);
    for (int64_t unit = 0; unit <= count; unit++) assert(visits[unit] == (unit < count));
    free(visits);
}

static void every_unit_runs_once(void) {
    for (int64_t count = 0; count < 100000; count += 1 + count / 3) {
        visit_each_once(count, SEEMS_SHORT);
        visit_each_once(count, SEEMS_LONG);
    }
    assert(workers == THREADS - 1);
}

static int32_t do_nothing(msimd_call *call, const msimd_word *captured, int64_t first, int64_t last) {
    (void)call;
    assert(0 <= first && first < last);
    msimd_add(captured->p, last - first);
    return 0;
}

static void the_longest_loop_does_not_overflow(void) {
    msimd_atomic units = 0;
    assert(run(do_nothing, &units, INT64_MAX, SEEMS_SHORT).status == 0 && units == INT64_MAX);
}

static void one_short_unit_starts_no_thread(void) {
    msimd_atomic units = 0;
    assert(!run(do_nothing, &units, 1, SEEMS_SHORT).detached && units == 1 && workers == 0);
}

/* Waits until every thread is inside: a pool that kept one back would hang, and the test time out. */
static void meet(msimd_atomic *arrived) {
    msimd_add(arrived, 1);
    while (msimd_load(arrived) < THREADS) nap(MILLISECOND / 10);
}

static int32_t meet_others(msimd_call *call, const msimd_word *captured, int64_t first, int64_t last) {
    (void)call, (void)first, (void)last;
    meet(captured->p);
    return 0;
}

static int32_t meet_after_slow_start(msimd_call *call, const msimd_word *captured, int64_t first, int64_t last) {
    if (first > 0) return meet_others(call, captured, first, last);
    nap(MILLISECOND);
    return 0;
}

static void a_loop_that_proves_long_gets_threads(void) {
    msimd_atomic arrived = 0;
    assert(run(meet_after_slow_start, &arrived, 1 + THREADS, SEEMS_SHORT).detached);
    assert(seems_long(SEEMS_SHORT, msimd_load(correction_of(meet_after_slow_start))));
}

static void idle_workers_sleep_and_wake(void) {
    for (int round = 0; round < 3; round++) {
        msimd_atomic arrived = 0;
        forget_guesses(meet_others);
        run(meet_others, &arrived, THREADS, SEEMS_LONG);
        for (int asleep = 0; asleep < THREADS - 1; nap(MILLISECOND)) msimd_lock(), asleep = sleepers, msimd_unlock();
    }
}

/* Unit 0 lasts until nearly all the others are done, which a fixed split of the range would never allow. */
static int32_t one_slow_unit(msimd_call *call, const msimd_word *captured, int64_t first, int64_t last) {
    while (first == 0 && msimd_load(captured->p) < 990) nap(MILLISECOND);
    return do_nothing(call, captured, first, last);
}

static void uneven_units_are_balanced(void) {
    msimd_atomic units = 0;
    assert(run(one_slow_unit, &units, 1000, SEEMS_LONG).status == 0 && units == 1000);
}

/* The lowest failure is the slowest to come. */
static int32_t fail_from_500(msimd_call *call, const msimd_word *captured, int64_t first, int64_t last) {
    (void)captured;
    if (last <= 500) return 0;
    if (first <= 500) nap(MILLISECOND);
    msimd_fail(call, "ValueError", "unit %d", msimd_max(first, 500), 0);
    return 1;
}

static void the_lowest_failure_wins(void) {
    for (int round = 0; round < 50; round++) {
        outcome result = run(fail_from_500, NULL, 1000, round % 2 ? SEEMS_LONG : SEEMS_SHORT);
        assert(result.status == 1 && result.failure.values[0].i == 500);
    }
}

static int32_t visit_rows(msimd_call *call, const msimd_word *captured, int64_t first, int64_t last) {
    for (int64_t row = first; row < last; row++) {
        forget_guesses(count_visits);
        msimd_word cells = {.p = (int *)captured->p + 1000 * row};
        if (msimd_parallel(call, count_visits, NULL, &cells, 1000, SEEMS_LONG)) return 1;
    }
    return 0;
}

static void loops_nest(void) {
    static int visits[50 * 1000];
    assert(run(visit_rows, visits, 50, SEEMS_LONG).status == 0);
    for (int cell = 0; cell < 50 * 1000; cell++) assert(visits[cell] == 1);
}

static void *call_repeatedly(void *unused) {
    for (int round = 0; round < 50; round++) visit_each_once(2000, SEEMS_LONG);
    return unused;
}

static void many_callers_share_the_workers(void) {
    pthread_t callers[6];
    for (int i = 0; i < 6; i++) assert(pthread_create(&callers[i], NULL, call_repeatedly, NULL) == 0);
    for (int i = 0; i < 6; i++) pthread_join(callers[i], NULL);
    assert(workers == THREADS - 1 && !offers);
}

static int32_t nap_per_unit(msimd_call *call, const msimd_word *captured, int64_t first, int64_t last) {
    (void)call, (void)captured;
    while (first++ < last) nap(MILLISECOND);
    return 0;
}

static int32_t endless_inner_loop(msimd_call *call, const msimd_word *captured, int64_t first, int64_t last) {
    (void)first, (void)last;
    return msimd_parallel(call, nap_per_unit, NULL, captured, INT64_MAX, SEEMS_LONG);
}

static void a_signal_stops_nested_loops(void) {
    msimd_store(&signal_pending, 1);
    assert(run(endless_inner_loop, NULL, 2, SEEMS_LONG).status == 1);
}

static int32_t endless_unit(msimd_call *call, const msimd_word *captured, int64_t first, int64_t last) {
    for (int64_t steps = 1; steps; steps = msimd_poll_interrupt(call, steps)) nap_per_unit(call, captured, 0, steps);
    return do_nothing(call, captured, first, last);
}

static void a_signal_stops_units_that_pace_themselves(void) {
    msimd_atomic units = 0;
    msimd_store(&signal_pending, 1);
    assert(run(endless_unit, &units, 256, SEEMS_LONG).status == 1 && units <= THREADS);
}

static int32_t expect_rounding(msimd_call *call, const msimd_word *captured, int64_t first, int64_t last) {
    volatile float one = 1, little = 1e-10f;
    const msimd_word *words = captured->p;
    assert((one + little > one) == (words[1].i == FE_UPWARD));
    return meet_others(call, words, first, last);
}

static void workers_round_as_the_caller_does(void) {
    static const int modes[] = {FE_TONEAREST, FE_UPWARD, FE_TONEAREST};
    for (int i = 0; i < 3; i++) {
        msimd_atomic arrived = 0;
        fesetround(modes[i]);
        forget_guesses(expect_rounding);
        run(expect_rounding, (msimd_word[]){{.p = &arrived}, {.i = modes[i]}}, THREADS, SEEMS_LONG);
    }
}

#define CHECK(function) {#function, function}
static const struct {
    const char *name;
    void (*function)(void);
} checks[] = {
    CHECK(every_unit_runs_once),
    CHECK(the_longest_loop_does_not_overflow),
    CHECK(one_short_unit_starts_no_thread),
    CHECK(a_loop_that_proves_long_gets_threads),
    CHECK(idle_workers_sleep_and_wake),
    CHECK(uneven_units_are_balanced),
    CHECK(the_lowest_failure_wins),
    CHECK(loops_nest),
    CHECK(many_callers_share_the_workers),
    CHECK(a_signal_stops_nested_loops),
    CHECK(a_signal_stops_units_that_pace_themselves),
    CHECK(workers_round_as_the_caller_does),
};

int main(int count, char **arguments) {
    if (count == 2 && strcmp(arguments[1], "threads") == 0) return printf("%d\n", msimd_thread_count()) < 0;
    if (count == 4 && strcmp(arguments[1], "quota") == 0)
        return printf("%d\n", msimd_cpu_quota(arguments[2], arguments[3])) < 0;
    for (size_t i = 0; count == 2 && i < sizeof checks / sizeof *checks; i++)
        if (strcmp(arguments[1], checks[i].name) == 0) {
            checks[i].function();
            return puts("ok") < 0;
        }
    return 2;
}
