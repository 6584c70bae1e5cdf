/* A C object that the guest runtime can hold, but not look into. It is closed when it is collected.
 */
#pragma once

#include "worker/natives/natives.h"

struct handle_kind {
    void (*close)(void *object);
};

#define HANDLE_KIND(name, close_function)  \
    static void close_##name(void *object) \
    {                                      \
        close_function(object);            \
    }                                      \
    static const struct handle_kind name = {close_##name}

/* Takes `object`. */
JSValue handle_new(JSContext *js, const struct handle_kind *kind, void *object);
/* NULL if it threw, as it does for a handle of another kind. */
void *handle_get(JSContext *js, JSValueConst handle, const struct handle_kind *kind);
