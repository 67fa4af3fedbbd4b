// What the test programs share: a check that ends the program, and the values that they exchange.
#pragma once

#include <seamline.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(...) check(!!(__VA_ARGS__), #__VA_ARGS__, __LINE__)

static inline void check(int holds, const char *claim, int line) {
    if (holds) return;
    fprintf(stderr, "line %d: not so: %s\nlast error: %s\n", line, claim, seamline_last_error());
    exit(1);
}

static inline int same(const char *a, const char *b) { return a && strcmp(a, b) == 0; }

static inline int near(double a, double b) { return a - b < 1e-6 && b - a < 1e-6; }

// What is written in a window, and with 0 before the first.
static inline double value(int i, int j, int64_t window) {
    return 1000.0 * (i + 10 * j + 100 * window);
}
