// What C can do about GPUs without one: hear that there is none, and with NVRTC compile kernels.

#include "check.h"

#define REFUSED(words, ...) CHECK((__VA_ARGS__) && strstr(seamline_last_error(), words))
#define OK(...) CHECK((__VA_ARGS__) == SEAMLINE_OK)

static void kernels_compile(seamline_field u) {
    const seamline_argument arguments[] = {
        {SEAMLINE_FIELD, "u", .field = u},
        {SEAMLINE_REAL, "RATE", .real = -0.1, .option = 1},
        {SEAMLINE_FLAG, "ON", .integer = 2, .option = 1},
        {SEAMLINE_INTEGER, "n", .integer = 3},
        {SEAMLINE_PRELUDE, .code = SEAMLINE_CUDA("static_assert(RATE == -0.1 && ON == true);")},
        {SEAMLINE_SUM, .name = "all"},
    };
    OK(seamline_check_kernel(SEAMLINE_CUDA("all.add(n * u(i, j));"), 6, arguments));
    char place[400];
    snprintf(place, sizeof place, "%s(%d): error: identifier \"w\"", __FILE__, __LINE__ + 2);
    const seamline_cuda wrong = SEAMLINE_CUDA("double x = 1;\n"
                                              "x = w;");
    REFUSED(place, seamline_check_kernel(wrong, 1, arguments));
    REFUSED("modifiable", seamline_check_kernel(SEAMLINE_CUDA("u(i, j) = 1;"), 1, arguments));
}

int main(void) {
    seamline_block block;
    seamline_grid grid;
    seamline_field u;
    seamline_view views[2];
    seamline_counts counts;
    int has_nvrtc;
    OK(seamline_join(&block));
    OK(seamline_grid_of_shape(block, 2, (int[]){8, 4}, &(seamline_grid_options){.max_patch = {4, 4}}, &grid));
    OK(seamline_allocate_on(block, SEAMLINE_HOST));
    OK(seamline_allocate(block, "u", grid, SEAMLINE_F64, NULL, &u));
    CHECK(!seamline_has_gpu() && seamline_field_side(u) == SEAMLINE_HOST);

    const char *none = "a GPU was asked for, but there is none";
    const seamline_field_options on_device = {.side = SEAMLINE_DEVICE};
    REFUSED(none, seamline_allocate(block, "v", grid, SEAMLINE_F64, &on_device, NULL));
    REFUSED(none, seamline_allocate_on(block, SEAMLINE_DEVICE));
    REFUSED(none, seamline_set_stream(block, NULL));
    REFUSED(none, seamline_gpu_counts(block, &counts));
    REFUSED("`side`", seamline_allocate_on(block, 1));

    OK(seamline_view_patches(u, SEAMLINE_F64, SEAMLINE_OVERWRITE | SEAMLINE_HOST, 2, views));
    CHECK(views[1].valid.lo[0] == 4 && views[1].side == SEAMLINE_HOST && !views[1].read_only);
    REFUSED("there are 2 views, but room for 1", seamline_view_patches(u, 0, SEAMLINE_READ, 1, views));
    REFUSED("`views` is null", seamline_view_patches(u, 0, SEAMLINE_READ, 2, NULL));
    REFUSED("lives on the host", seamline_view_patch(u, 0, 0, SEAMLINE_READ | SEAMLINE_DEVICE, views));
    REFUSED("`access`", seamline_view_patch(u, 0, 0, SEAMLINE_HOST | SEAMLINE_DEVICE, views));

    const seamline_cuda body = SEAMLINE_CUDA(";");
    const seamline_argument list[] = {{SEAMLINE_FIELD, "u", .field = u}, {SEAMLINE_SUM, .name = "s"}};
    REFUSED("lives on the host", seamline_parallel_for(body, 1, list));
    REFUSED("there are 1 results, but room for 0", seamline_reduce(block, body, 2, list, 0, NULL));
    REFUSED("`text` is null", seamline_parallel_for((seamline_cuda){0}, 1, list));
    REFUSED("`arguments` is null", seamline_parallel_for(body, 1, NULL));
    REFUSED("not a kind", seamline_parallel_for(body, 1, &(seamline_argument){0}));
    REFUSED("`name` is null", seamline_parallel_for(body, 1, &(seamline_argument){.kind = SEAMLINE_SUM}));
    REFUSED("never set", seamline_parallel_for(body, 1, &(seamline_argument){.kind = SEAMLINE_FIELD}));

    OK(seamline_param_bool(block, "nvrtc", &has_nvrtc));
    if (has_nvrtc) kernels_compile(u);
    for (seamline_step step = {0}; seamline_next_window(block, &step);) puts("checked");
    return seamline_finish(block);
}
