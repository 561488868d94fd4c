#define _DEFAULT_SOURCE 1 /* madvise */
#include <stdlib.h>
#include <string.h>
#ifdef __linux__
#include <sys/mman.h>
#endif

#include "call.h"

enum { ALIGNMENT = 64, OVERHEAD = sizeof(msimd_block) + ALIGNMENT, HUGE_PAGE = 2 << 20 };

void msimd_fail(msimd_call *call, const char *exception, const char *message, int64_t a, int64_t b) {
    call->failure = (msimd_failure){exception, message, {{.i = a}, {.i = b}}};
}

void msimd_fail_with(msimd_call *call, const char *exception, const char *message, const msimd_word *values,
                     int64_t count) {
    msimd_fail(call, exception, message, 0, 0);
    memcpy(call->failure.values, values, (size_t)count * sizeof *values);
}

static char *align_up(char *address, size_t alignment) { return address + (0 - (uintptr_t)address) % alignment; }

/* Faulting in a large fresh array 4 KiB at a time can take longer than the kernel that fills it. */
static void ask_for_huge_pages(char *data, int64_t bytes) {
#ifdef MADV_HUGEPAGE
    if (bytes >= 2 * HUGE_PAGE) {
        char *start = align_up(data, HUGE_PAGE);
        madvise(start, (size_t)(data + bytes - start) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
    }
#else
    (void)data, (void)bytes;
#endif
}

static void *new_block(msimd_call *call, int64_t bytes, int32_t flags, bool is_pinned) {
    if (bytes < 0 || bytes > PTRDIFF_MAX - OVERHEAD) {
        msimd_fail(call, "MemoryError", "cannot allocate an array whose size is negative or too large", 0, 0);
        return NULL;
    }
    size_t total = (size_t)bytes + OVERHEAD;
    char *allocation = flags & MSIMD_ZEROED ? calloc(total, 1) : malloc(total);
    if (!allocation) {
        msimd_fail(call, "MemoryError", "cannot allocate an array of %d bytes", bytes, 0);
        return NULL;
    }
    char *data = align_up(allocation + sizeof(msimd_block), ALIGNMENT);
    msimd_block *block = (msimd_block *)data - 1;
    *block = (msimd_block){call->blocks, allocation, bytes, is_pinned, flags & MSIMD_HOLDS_POINTERS, false};
    call->blocks = block;
    ask_for_huge_pages(data, bytes);
    return data;
}

void *msimd_allocate_pinned(msimd_call *call, int64_t bytes) { return new_block(call, bytes, 0, true); }

static bool points_into(const void *pointer, msimd_block *block) {
    return (uintptr_t)pointer - (uintptr_t)msimd_block_data(block) <= (uint64_t)block->bytes;
}

static bool is_dead(msimd_block *block, const msimd_word *live, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        if (points_into(live[i].p, block)) return false;
    return !block->is_pinned;
}

static int compare_blocks(const void *a, const void *b) {
    uintptr_t x = (uintptr_t)*(msimd_block *const *)a, y = (uintptr_t)*(msimd_block *const *)b;
    return (x > y) - (x < y);
}

/* The block that the pointer points into, if any, among `count` in order of address. */
static msimd_block *find_block(msimd_block **sorted, size_t count, const void *pointer) {
    for (size_t half; count > 1; count -= half) {
        half = count / 2;
        if ((uintptr_t)sorted[half] <= (uintptr_t)pointer) sorted += half;
    }
    return points_into(pointer, *sorted) ? *sorted : NULL;
}

/* Marks the blocks that can be reached, and returns a measure of the work. With no memory for that, it marks them all. */
static int64_t trace(msimd_call *call, const msimd_word *live, int64_t live_count) {
    size_t count = 0, waiting = 0;
    for (msimd_block *block = call->blocks; block; block = block->next) count++;
    msimd_block **sorted = count ? malloc(2 * count * sizeof *sorted) : NULL;
    count = 0;
    for (msimd_block *block = call->blocks; block; block = block->next) {
        block->is_reached = !sorted || !is_dead(block, live, live_count);
        if (sorted) sorted[count++] = block;
    }
    if (!sorted) return 0;
    qsort(sorted, count, sizeof *sorted, compare_blocks);
    msimd_block **pending = sorted + count;
    for (size_t i = 0; i < count; i++)
        if (sorted[i]->is_reached) pending[waiting++] = sorted[i];
    int64_t work = 0;
    while (waiting) {
        msimd_block *holder = pending[--waiting];
        const msimd_word *words = msimd_block_data(holder);
        int64_t length = holder->holds_pointers ? holder->bytes / (int64_t)sizeof *words : 0;
        work += OVERHEAD + length * (int64_t)sizeof *words;
        for (int64_t i = 0; i < length; i++) {
            msimd_block *block = find_block(sorted, count, words[i].p);
            if (block && !block->is_reached) (pending[waiting++] = block)->is_reached = true;
        }
    }
    free(sorted);
    return work;
}

static void *reuse(msimd_block *block, int32_t flags) {
    block->holds_pointers = flags & MSIMD_HOLDS_POINTERS;
    return flags & MSIMD_ZEROED ? memset(msimd_block_data(block), 0, (size_t)block->bytes) : msimd_block_data(block);
}

/* A list may hold very many arrays. So they are traced only when allocations have paid for it, in constant time each. */
static void *allocate_traced(msimd_call *call, int64_t bytes, int32_t flags, const msimd_word *live, int64_t count) {
    call->is_traced = true;
    if (bytes >= 0 && bytes < call->credit) {
        call->credit -= bytes + OVERHEAD;
        return new_block(call, bytes, flags, false);
    }
    call->credit = 2 * trace(call, live, count);
    msimd_block *spare = NULL;
    for (msimd_block **link = &call->blocks, *block; (block = *link);) {
        if (!block->is_reached && !spare && block->bytes == bytes) spare = block;
        if (block->is_reached || block == spare) {
            link = &block->next;
        } else {
            *link = block->next;
            msimd_free_block(block);
        }
    }
    return spare ? reuse(spare, flags) : new_block(call, bytes, flags, false);
}

/* A dead block of the right size costs no more memory, so the others may wait for their own turn to be used again. */
void *msimd_allocate(msimd_call *call, int64_t bytes, int32_t flags, const msimd_word *live, int64_t count) {
    if (call->is_traced || flags & MSIMD_HOLDS_POINTERS) return allocate_traced(call, bytes, flags, live, count);
    for (msimd_block *block = call->blocks; block; block = block->next)
        if (block->bytes == bytes && is_dead(block, live, count)) return reuse(block, flags);
    for (msimd_block *block = call->blocks, *next; block; block = next) {
        next = block->next;
        if (is_dead(block, live, count)) msimd_free_block(msimd_take_block(call, msimd_block_data(block)));
    }
    return new_block(call, bytes, flags, false);
}

msimd_block *msimd_take_block(msimd_call *call, void *data) {
    msimd_block **link = &call->blocks;
    while (msimd_block_data(*link) != data) link = &(*link)->next;
    msimd_block *block = *link;
    *link = block->next;
    return block;
}

void msimd_free_block(msimd_block *block) { free(block->allocation); }

void msimd_free_blocks(msimd_call *call) {
    while (call->blocks) msimd_free_block(msimd_take_block(call, msimd_block_data(call->blocks)));
}
