/*
 * A long-lived worker, as the object that takes requests to its entrypoints. It has a process only
 * while it is warm: after an eviction or a crash, the next request starts it anew.
 */
#pragma once

#include "loader/loader.h"
#include "loader/plan.h"

/* With one reference. Once that is released, the worker ends as soon as it has nothing to do. */
struct object *dynamic_worker_new(struct loader *loader, const struct worker_plan *plan,
                                  struct error *error);
/* Stops all callbacks to the plan's holder or handler. */
void dynamic_worker_disown(struct object *object);
