/* The findings of `hutch doctor`. They are gathered as JSON, which docs/config.md describes. */
#pragma once

#include "base/buf.h"
#include "supervisor/supervisor.h"

/* Each appends members to the open object in `report`, and returns whether all is well. */

/* Runs the worker's own probe, and blocks until it ends. */
bool doctor_check_protections(struct buf *report);
/* As the servers are now: one that is still starting has failed. */
bool doctor_check_servers(struct buf *report, const struct supervisor *supervisor);

/* Appends the whole report as text for a person. */
void doctor_append_text(struct buf *out, struct span report);
