/* A call as a person sees it before approving it: all that it would send, with nothing hidden. */
#pragma once

#include "run/run.h"

/* `name(arguments)`, and any bytes that go with them, on one line. */
void call_text_append(struct buf *out, const struct call_record *call);

/* Those bytes alone, with the words that lead up to them. */
void call_text_append_bytes(struct buf *out, const struct call_record *call);

/* A line for each function among the calls: how many they are, and what they would act on. */
void call_text_append_summary(struct buf *out, const struct call_record *const *calls,
                              size_t count);
