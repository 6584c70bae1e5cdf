/* cmocka, with the headers that it needs before it and a few assertions for our own types. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/buf.h"

/* Declares a test that has no use for cmocka's state. */
#define TEST(name) static void name(__attribute__((unused)) void **state)

static inline void assert_span_is(struct span actual, const char *wanted)
{
    AUTO_FREE char *text = span_dup(actual);
    assert_string_equal(text, wanted);
    assert_int_equal(actual.size, strlen(wanted));
}

static inline void assert_contains(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("\"%s\" does not contain \"%s\"", text, part);
}
