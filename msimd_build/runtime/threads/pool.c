#include "pool.h"

#include "system.h"
#include "thread_count.h"

enum {
    SPIN_NANOSECONDS = 50000, /* about what it costs to sleep and be woken */
    WITHDRAW_MILLISECONDS = 50,
};

/* Changed only under the lock. */
static msimd_offer *offers; /* oldest first */
static int workers, sleepers;
static msimd_atomic offers_made, thread_count;

/* Waits briefly, unlocked and awake, for a cell to differ from `value`. */
static bool spin_while(msimd_atomic *cell, int64_t value, int64_t deadline) {
    while (msimd_load(cell) == value) {
        if (msimd_now() > deadline) return false;
        msimd_yield();
    }
    return true;
}

static void help_with(msimd_offer *offer) {
    offer->seats--;
    msimd_add(&offer->helpers, 1);
    msimd_unlock();
    offer->help(offer);
    msimd_lock();
    offer->seats = 0;
    if (msimd_add(&offer->helpers, -1) == 1) msimd_wake_all(MSIMD_WORK_DONE);
}

static void wait_for_offer(void) {
    int64_t seen = msimd_load(&offers_made);
    msimd_unlock();
    spin_while(&offers_made, seen, msimd_now() + SPIN_NANOSECONDS);
    msimd_lock();
    if (msimd_load(&offers_made) != seen) return;
    sleepers++;
    msimd_sleep(MSIMD_WORK_OFFERED, MSIMD_FOR_EVER);
    sleepers--;
}

/* Workers never end and never touch Python, so the interpreter and the process can exit at any moment. */
void msimd_work(void) {
    msimd_lock();
    for (;;) {
        msimd_offer *offer = offers;
        while (offer && offer->seats == 0) offer = offer->next;
        if (offer) help_with(offer);
        else wait_for_offer();
    }
}

void msimd_forget_workers(void) {
    for (msimd_offer *offer = offers; offer; offer = offer->next)
        offer->is_orphaned = msimd_load(&offer->helpers) != 0;
    offers = NULL;
    workers = sleepers = 0;
    msimd_store(&thread_count, 0); /* A child often has its own affinity or environment. */
}

static int count_threads(void) {
    if (!msimd_load(&thread_count)) {
        msimd_guard_against_fork();
        msimd_replace(&thread_count, 0, msimd_thread_count());
    }
    return (int)msimd_load(&thread_count);
}

/* The link that points at an offer, or the last one. */
static msimd_offer **link_to(const msimd_offer *offer) {
    msimd_offer **link = &offers;
    while (*link && *link != offer) link = &(*link)->next;
    return link;
}

static void make_offer(msimd_offer *offer) {
    int most_workers = count_threads() - 1;
    msimd_lock();
    *link_to(NULL) = offer;
    msimd_add(&offers_made, 1);
    int64_t seats = offer->seats, wanted = 0, asleep = sleepers;
    for (msimd_offer *open = offers; open; open = open->next) wanted += open->seats + msimd_load(&open->helpers);
    /* If the system refuses a thread, the loop still finishes on those that it has. */
    while (workers < msimd_min(wanted, most_workers) && msimd_start_worker()) workers++;
    msimd_unlock();
    if (asleep > seats)
        while (seats--) msimd_wake_one(MSIMD_WORK_OFFERED);
    else if (asleep)
        msimd_wake_all(MSIMD_WORK_OFFERED);
}

static bool withdraw_offer(msimd_offer *offer) {
    int64_t helpers, deadline = msimd_now() + SPIN_NANOSECONDS;
    while ((helpers = msimd_load(&offer->helpers)) != 0 && spin_while(&offer->helpers, helpers, deadline)) {}

    msimd_lock();
    offer->seats = 0;
    if (msimd_load(&offer->helpers) && !offer->is_orphaned) msimd_sleep(MSIMD_WORK_DONE, WITHDRAW_MILLISECONDS);
    bool is_free = !msimd_load(&offer->helpers) || offer->is_orphaned;
    msimd_offer **link = link_to(offer);
    if (is_free && *link) *link = offer->next;
    msimd_unlock();
    return is_free;
}

const msimd_pool msimd_own_pool = {count_threads, make_offer, withdraw_offer};
