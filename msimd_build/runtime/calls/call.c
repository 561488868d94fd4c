#define _DEFAULT_SOURCE 1 /* madvise */
#include <stdlib.h>
#include <string.h>
#ifdef __linux__
#include <sys/mman.h>
#endif

#include "call.h"

enum { ALIGNMENT = 64, OVERHEAD = sizeof(msimd_block) + ALIGNMENT, HUGE_PAGE = 2 << 20 };

void msimd_fail(msimd_call *call, const char *exception, const char *message, int64_t a, int64_t b) {
    call->failure = (msimd_failure){exception, message, a, b};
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

void *msimd_allocate(msimd_call *call, void *previous, int64_t bytes, int32_t zeroed) {
    if (previous) {
        if (((msimd_block *)previous - 1)->bytes == bytes)
            return zeroed ? memset(previous, 0, (size_t)bytes) : previous;
        msimd_free_block(msimd_take_block(call, previous));
    }
    if (bytes < 0 || bytes > PTRDIFF_MAX - OVERHEAD) {
        msimd_fail(call, "MemoryError", "cannot allocate an array whose size is negative or too large", 0, 0);
        return NULL;
    }
    size_t total = (size_t)bytes + OVERHEAD;
    char *allocation = zeroed ? calloc(total, 1) : malloc(total);
    if (!allocation) {
        msimd_fail(call, "MemoryError", "cannot allocate an array of %d bytes", bytes, 0);
        return NULL;
    }
    char *data = align_up(allocation + sizeof(msimd_block), ALIGNMENT);
    msimd_block *block = (msimd_block *)data - 1;
    *block = (msimd_block){call->blocks, allocation, bytes};
    call->blocks = block;
    ask_for_huge_pages(data, bytes);
    return data;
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
