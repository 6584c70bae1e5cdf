/* A worker's end of its channel. It blocks, and exits the worker when the channel closes. */
#pragma once

#include "wire/frame.h"

/* Queues a frame. It goes with the next flush, at the latest when the worker waits. */
void port_send(const struct frame *frame);
void port_flush(void);

/* Whether a frame is here already, so that port_peek would not wait. */
bool port_has_frame(void);
/* Waits for the next frame, or for the next FRAME_REPLY. It is valid until port_consume. */
struct frame port_peek(void);
struct frame port_peek_reply(void);
/* Removes the frame last peeked at. */
void port_consume(void);
uint32_t port_consumed_count(void);
/* Whether the last frame sent was a run's value. */
bool port_has_returned(void);

/* Queues a FRAME_USAGE if the usage has changed since the last one. */
void port_report_usage(void);
void port_count_dropped_log(void);

/* Tells the supervisor why the worker ends, without allocating, and exits. */
_Noreturn void port_exit_out_of_memory(void);
_Noreturn void port_exit_broken(const char *why);

/* In the zygote: makes the buffers, so that each worker need not. */
void port_prepare(void);
/* In a fresh worker with time to spare: touches the buffers, and lets the first waits spin. */
void port_warm_up(void);
/* Lets that many more waits of a warmed worker spin, until an answer outlasts a spin. */
void port_allow_spins(unsigned count);
