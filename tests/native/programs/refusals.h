// Checks that a call is refused, with a kind of error and some words.
#pragma once

#include "check.h"

#ifdef __cplusplus
#define REFUSED(kind, words, ...)                                                  \
    try {                                                                          \
        (void)(__VA_ARGS__);                                                       \
        check(false, "it throws: " #__VA_ARGS__, __LINE__);                        \
    } catch (const seamline::Error &error) {                                       \
        CHECK(error.status() == SEAMLINE_##kind && strstr(error.what(), words));   \
    }
#else
#define REFUSED(status, words, ...) \
    CHECK((__VA_ARGS__) == SEAMLINE_##status && strstr(seamline_last_error(), words))
#define OK(...) CHECK((__VA_ARGS__) == SEAMLINE_OK)
#endif
