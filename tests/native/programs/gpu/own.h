// A solver's own use of CUDA, which Seamline knows nothing of: memory, a stream and a slow kernel.
// It goes through the driver, loaded at run time, so that the programs build without CUDA.
#pragma once

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// A new stream that does not even wait for the default one.
void *own_stream(void);
// Device memory for `count` doubles, which are 0.
double *own_memory(int64_t count);
// Queues `to[n] = from[n] + add` for up to 1024 values, after `ms` milliseconds of spinning.
void own_add(void *stream, const double *from, double *to, int64_t count, double add, int ms);

#ifdef __cplusplus
}
#endif
