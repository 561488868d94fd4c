/* Checks the runtime's array geometry against brute force, on seeded random views. Run under ASan and UBSan. */
#include "calls/call.c"
#include "calls/overlap.c"
#include "calls/view.c"

#include <assert.h>
#include <stdio.h>

enum { MEMORY = 1 << 13 };

static uint64_t seed = 1;

static int64_t between(int64_t low, int64_t high) {
    seed = seed * 6364136223846793005u + 1442695040888963407u;
    return low + (int64_t)(seed >> 33) % (high - low + 1);
}

static char *element(const msimd_view *view, int64_t index) {
    char *address = view->data;
    for (int axis = view->rank - 1; axis >= 0; index /= view->extents[axis--])
        address += index % view->extents[axis] * view->strides[axis];
    return address;
}

/* Any strides at all, with its lowest byte at `start`. */
static msimd_view random_view(char *start) {
    msimd_view view = {.data = start, .rank = (int)between(0, 4), .item_size = 1 << between(0, 3)};
    view.swapped = view.item_size > 1 && between(0, 3) == 0;
    int64_t unit = between(0, 2) ? view.item_size : 1, widest = between(0, 1) ? 3 : 30;
    for (int axis = 0; axis < view.rank; axis++) {
        view.extents[axis] = between(0, 30) ? between(1, 5) : 0;
        view.strides[axis] = unit * between(-widest, widest);
        if (view.strides[axis] < 0 && view.extents[axis]) view.data -= view.strides[axis] * (view.extents[axis] - 1);
    }
    msimd_measure(&view);
    return view;
}

/* Counts how many elements hold each byte, and returns the most. */
static int tally(const msimd_view *view, const char *memory, short *counts) {
    int most = 0;
    memset(counts, 0, MEMORY * sizeof *counts);
    for (int64_t i = 0; i < view->size; i++)
        for (int byte = 0; byte < view->item_size; byte++)
            most = (int)msimd_max(most, ++counts[element(view, i) + byte - memory]);
    return most;
}

static void check_overlap(void) {
    static char memory[MEMORY];
    static short in_a[MEMORY], in_b[MEMORY];
    int overlapping = 0, interleaved = 0;
    for (int trial = 0; trial < 20000; trial++) {
        msimd_view a = random_view(memory + between(0, 60)), b = random_view(memory + between(0, 60));
        assert((tally(&a, memory, in_a) > 1) == (msimd_overlap_within(&a) == MSIMD_OVERLAPPING));
        tally(&b, memory, in_b);
        bool shared = false;
        for (uintptr_t byte = a.low; byte < a.high; byte++)
            shared |= in_a[byte - (uintptr_t)memory] && in_b[byte - (uintptr_t)memory];
        assert(shared == (msimd_overlap_between(&a, &b) == MSIMD_OVERLAPPING));
        assert(shared == (overlap_by_marking(&a, &b) == MSIMD_OVERLAPPING) || !a.size || !b.size);
        overlapping += shared;
        interleaved += !shared && a.size && b.size && a.low < b.high && b.low < a.high;
    }
    assert(overlapping > 1000 && interleaved > 1000);
}

static msimd_view make_view(uintptr_t data, int rank, const int64_t *extents, const int64_t *strides) {
    msimd_view view = {.data = (char *)data, .rank = rank, .item_size = 4};
    memcpy(view.extents, extents, (size_t)rank * sizeof *extents);
    memcpy(view.strides, strides, (size_t)rank * sizeof *strides);
    msimd_measure(&view);
    return view;
}

/* These are far too large for a bitmap or a walk, so the answers must come from the equation. */
static void check_huge_slices(void) {
    const int64_t many = (int64_t)1 << 50;
    msimd_view fourths = make_view(4096, 1, &many, (int64_t[]){16});
    msimd_view odd_sixths = make_view(4100, 1, &many, (int64_t[]){24});
    msimd_view even_sixths = make_view(4104, 1, &many, (int64_t[]){24});
    assert(msimd_overlap_between(&fourths, &odd_sixths) == MSIMD_DISJOINT);
    assert(msimd_overlap_between(&fourths, &even_sixths) == MSIMD_OVERLAPPING);

    const int64_t extents[] = {many, 5}, strides[] = {40, 4};
    msimd_view left = make_view(4096, 2, extents, strides), right = make_view(4116, 2, extents, strides);
    msimd_view middle = make_view(4112, 2, extents, strides);
    assert(msimd_overlap_between(&left, &right) == MSIMD_DISJOINT);
    assert(msimd_overlap_between(&left, &middle) == MSIMD_OVERLAPPING);
    assert(msimd_overlap_within(&left) == MSIMD_DISJOINT && left.has_dense_rows && !left.is_dense);

    msimd_view broadcast = make_view(4096, 2, (int64_t[]){many, many}, (int64_t[]){0, 0});
    assert(broadcast.size == INT64_MAX && msimd_overlap_between(&broadcast, &right) == MSIMD_DISJOINT);
}

static void check_copy(msimd_view view) {
    /* Both blocks are exactly as large as they need be, so that ASan sees any stray byte. */
    size_t span = view.high - view.low, bytes = (size_t)(view.size * view.item_size);
    char *memory = malloc(span), *dense = malloc(bytes), *before = malloc(span);
    view.data = memory + ((uintptr_t)view.data - view.low);
    msimd_measure(&view);
    for (size_t i = 0; i < span; i++) before[i] = memory[i] = (char)between(0, 127);

    msimd_pack(&view, dense);
    for (int64_t i = 0; i < view.size; i++)
        for (int byte = 0; byte < view.item_size; byte++)
            assert(dense[i * view.item_size + byte] == element(&view, i)[view.swapped ? view.item_size - 1 - byte : byte]);
    assert(!view.is_dense || memcmp(dense, view.data, bytes) == 0);

    for (int64_t i = 0; i < view.size; i++) memset(element(&view, i), -1, (size_t)view.item_size);
    msimd_unpack(&view, dense);
    assert(memcmp(memory, before, span) == 0);
    free(memory), free(dense), free(before);
}

static void check_copies(void) {
    static char memory[MEMORY];
    for (int trial = 0; trial < 5000; trial++) check_copy(random_view(memory));
    check_copy(make_view(4096, 3, (int64_t[]){7, 3, 70}, (int64_t[]){4, 28, 84})); /* wider than a strip */
}

static void check_blocks(void) {
    msimd_call call = {0};
    char *copy = msimd_allocate_pinned(&call, 100), *first = msimd_allocate(&call, 100, true, NULL, 0);
    assert((uintptr_t)first % 64 == 0 && first[99] == 0 && first != copy);
    char *second = msimd_allocate(&call, 100, false, &(msimd_word){.p = first + 50}, 1);
    assert(second && second != first && second != copy);
    first[99] = 1;
    assert(msimd_allocate(&call, 100, true, &(msimd_word){.p = second}, 1) == first && first[99] == 0);
    assert(msimd_allocate(&call, 0, false, NULL, 0) && msimd_block_data(call.blocks->next) == copy);
    first = msimd_allocate(&call, 5 << 20, true, NULL, 0);
    assert(first[(5 << 20) - 1] == 0);
    const msimd_word live = {.p = first};
    assert(!msimd_allocate(&call, -1, false, &live, 1) && !msimd_allocate(&call, INT64_MAX, false, &live, 1));
    assert(strcmp(call.failure.exception, "MemoryError") == 0);
    msimd_block *kept = msimd_take_block(&call, first);
    msimd_free_blocks(&call);
    assert(first[0] == 0 && !call.blocks);
    msimd_free_block(kept);
}

int main(void) {
    check_overlap();
    check_huge_slices();
    check_copies();
    check_blocks();
    puts("ok");
}
