// A list of occupied cells as a container. Block a's goes to block b's, turned, and both fill their
// ghosts round a period. With `fixed`, every pack has room for all of its cells.

#include "check.h"

enum { NI = 6, NJ = 4, MOST = 64 };

typedef struct {
    int at[3], value;
} Entry;

typedef struct {
    int count;
    Entry entries[MOST];
} List;

static int alive, fixed, fails;

static int inside(const seamline_region *cells, const int *at) {
    return at[0] >= cells->lo[0] && at[0] <= cells->hi[0] && at[1] >= cells->lo[1] && at[1] <= cells->hi[1];
}

static int area(const seamline_region *cells) {
    return (cells->hi[0] - cells->lo[0] + 1) * (cells->hi[1] - cells->lo[1] + 1);
}

static seamline_status make(void *context, const seamline_container_patch *patch, void **list) {
    CHECK(context == &alive && area(&patch->with_ghosts) <= MOST);
    alive++;
    *list = calloc(1, sizeof(List));
    return 0;
}

static void destroy(void *list) {
    alive--;
    free(list);
}

static int64_t size(const void *container, const seamline_region *cells) {
    const List *list = container;
    int count = 0;
    for (int n = 0; n < list->count; n++) count += inside(cells, list->entries[n].at);
    return (fixed ? area(cells) : count) * sizeof(Entry);
}

static seamline_status pack(const void *container, const seamline_region *cells, void *bytes) {
    const List *list = container;
    Entry *next = memset(bytes, 0, size(list, cells));
    for (int n = 0; n < list->count; n++) {
        if (inside(cells, list->entries[n].at)) memcpy(next++, &list->entries[n], sizeof(Entry));
    }
    return 0;
}

static seamline_status unpack(void *container, const seamline_arrival *arrival, const void *bytes, int64_t size) {
    if (fails) return seamline_callback_error("the list is full");
    List *list = container;
    for (int n = list->count - 1; n >= 0; n--) {
        if (inside(&arrival->cells, list->entries[n].at)) list->entries[n] = list->entries[--list->count];
    }
    for (int64_t done = 0; done < size; done += sizeof(Entry)) {
        Entry entry;
        memcpy(&entry, (const char *)bytes + done, sizeof entry);
        seamline_place(arrival, entry.at, entry.at);
        if (entry.value) list->entries[list->count++] = entry;
    }
    return 0;
}

// What a cell of block a holds in a window, or 0.
static int speck(int i, int j, int64_t window) { return (i + j + window) % 3 ? 0 : (int)value(i, j, window); }

int main(void) {
    seamline_block block;
    seamline_grid grid;
    seamline_containers lists;
    CHECK(!seamline_join(&block));
    CHECK(!seamline_param_bool(block, "fixed", &fixed) && !seamline_param_bool(block, "fails", &fails));
    const int is_a = same(seamline_name(block), "a"), ni = is_a ? NI : NJ, nj = is_a ? NJ : NI;
    const seamline_grid_options ring = {.periodic = {1, 1}, .max_patch = {3, 2}};
    CHECK(!seamline_grid_of_shape(block, 2, (int[]){ni, nj}, &ring, &grid));

    seamline_container_type type = {make, destroy, size, pack, NULL, fixed, &alive};
    const seamline_container_options options = {.ghosts = {1, 2}};
    CHECK(seamline_make_containers(block, "list", grid, &type, &options, &lists) == SEAMLINE_BAD_ARGUMENT);
    type.unpack = unpack;
    seamline_exit_on_error(1);
    seamline_make_containers(block, "list", grid, &type, &options, &lists);
    seamline_container_patch patches[8];
    void *pointers[8];
    const int64_t count = seamline_container_count(lists);
    CHECK(count == alive && count == seamline_patch_count(grid));
    seamline_list_containers(lists, count, patches, pointers);

    for (seamline_step step = {0}; seamline_next_window(block, &step);) {
        for (int p = 0; p < count && is_a; p++) {
            List *list = pointers[p];
            list->count = 0;
            for (int n = 0; n < NI * NJ; n++) {
                const Entry entry = {{n % NI, n / NI, 0}, speck(n % NI, n / NI, step.window)};
                if (entry.value && inside(&patches[p].cells, entry.at)) list->entries[list->count++] = entry;
            }
        }
        seamline_fill_container_ghosts(lists);
        for (int p = 0; p < count; p++) {
            const List *list = pointers[p];
            const seamline_region all = patches[p].with_ghosts;
            int due = 0;
            for (int y = all.lo[1]; y <= all.hi[1]; y++) {
                for (int x = all.lo[0]; x <= all.hi[0]; x++) {
                    const int i = (x + ni) % ni, j = (y + nj) % nj;
                    const int wanted = is_a ? speck(i, j, step.window) : speck(j, NJ - 1 - i, step.window);
                    int held = 0;
                    for (const Entry *entry = list->entries; entry < list->entries + list->count; entry++) {
                        if (entry->at[0] == x && entry->at[1] == y) held = entry->value;
                    }
                    CHECK(held == wanted);
                    due += wanted != 0;
                }
            }
            CHECK(list->count == due);
        }
    }
    seamline_finish(block);
    CHECK(alive == 0);
    return 0;
}
