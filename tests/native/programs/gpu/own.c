// The calls of own.h. The kernel is PTX, which the driver compiles.

#include "own.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

static const char *const kernel =
    ".version 7.0\n.target sm_70\n.address_size 64\n"
    ".entry slow_add(.param .u64 from, .param .u64 to, .param .f64 term, .param .u32 ms) {\n"
    "  .reg .u64 end, now, offset, source, target; .reg .u32 n; .reg .f64 x, y; .reg .pred early;\n"
    "  ld.param.u32 n, [ms]; mov.u64 now, %globaltimer; mad.wide.u32 end, n, 1000000, now;\n"
    "WAIT: mov.u64 now, %globaltimer; setp.lt.u64 early, now, end; @early bra WAIT;\n"
    "  mov.u32 n, %tid.x; mul.wide.u32 offset, n, 8;\n"
    "  ld.param.u64 source, [from]; add.u64 source, source, offset;\n"
    "  ld.param.u64 target, [to]; add.u64 target, target, offset;\n"
    "  ld.f64 x, [source]; ld.param.f64 y, [term]; add.f64 x, x, y; st.f64 [target], x;\n"
    "}\n";

static void *driver, *function;

static void require(int holds, const char *what) {
    if (holds) return;
    fprintf(stderr, "CUDA failed in %s\n", what);
    exit(1);
}

// Calls a function of the driver that has these parameters.
#define CALL(name, parameters, ...)                  \
    do {                                             \
        int(*call) parameters;                       \
        *(void **)&call = dlsym(driver, name);       \
        require(call && !call(__VA_ARGS__), name);   \
    } while (0)

static void start(void) {
    void *context, *module;
    if (driver) return;
    require((driver = dlopen("libcuda.so.1", RTLD_NOW)) != NULL, "dlopen");
    CALL("cuInit", (unsigned), 0);
    CALL("cuDevicePrimaryCtxRetain", (void **, int), &context, 0);
    CALL("cuCtxSetCurrent", (void *), context);
    CALL("cuModuleLoadData", (void **, const char *), &module, kernel);
    CALL("cuModuleGetFunction", (void **, void *, const char *), &function, module, "slow_add");
}

void *own_stream(void) {
    const unsigned non_blocking = 1;
    void *stream;
    start();
    CALL("cuStreamCreate", (void **, unsigned), &stream, non_blocking);
    return stream;
}

double *own_memory(int64_t count) {
    double *first;
    start();
    CALL("cuMemAlloc_v2", (double **, size_t), &first, 8 * count);
    CALL("cuMemsetD8_v2", (double *, unsigned char, size_t), first, 0, 8 * count);
    CALL("cuStreamSynchronize", (void *), NULL);
    return first;
}

void own_add(void *stream, const double *from, double *to, int64_t count, double add, int ms) {
    void *arguments[] = {&from, &to, &add, &ms};
    // One block leaves the other multiprocessors free, so that only order can hold a kernel back.
    CALL("cuLaunchKernel", (void *, int, int, int, int, int, int, int, void *, void **, void **),
         function, 1, 1, 1, (int)count, 1, 1, 0, stream, arguments, NULL);
}
