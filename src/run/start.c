#include "run/state.h"

#include "base/emit.h"

/* Enough for a change of flavor, and for every warm worker to turn out dead. */
#define MAX_WORKERS_TRIED 32

static void emit_flag(struct buf *out, const char *key, bool flag)
{
    if (flag)
        emit_boolean_field(out, key, true);
}

/* The `Surroundings` of guest/core/run.ts. */
static void emit_surroundings(struct run *run, struct buf *out)
{
    const struct run_request *request = &run->request;
    buf_append_char(out, '{');
    emit_json_field(out, "input", request->input.json);
    emit_flag(out, "inputTagged", request->input.tagged);
    emit_flag(out, "freeze", request->freeze);
    emit_flag(out, "cloneValue", request->clone_value);
    emit_flag(out, "logArguments", request->log_arguments);
    emit_integer_field(out, "maxLogLines", request->caps.max_log_lines);
    emit_integer_field(out, "maxLogChars", request->caps.max_log_chars);
    emit_key(out, "namespaces");
    namespaces_emit(run, out);
    buf_append_char(out, '}');
}

static void send_program(void *owner)
{
    struct run *run = owner;
    const struct caps *caps = &run->request.caps;
    struct worker_setup setup = {
        .memory_bytes = (uint64_t)caps->memory_mb * MIB,
        .cpu_seconds = (uint64_t)caps->busy_ms / 1000 + 3,
    };
    memcpy(setup.seed, run->seed, sizeof setup.seed);

    AUTO_BUF struct buf surroundings = {0};
    emit_surroundings(run, &surroundings);
    if (surroundings.failed || run->functions.failed) {
        run_exceed(run, LIMIT_MEMORY);
        return;
    }
    struct frame frames[] = {
        {.kind = FRAME_SETUP, .value.bytes = {(const char *)&setup, sizeof setup}},
        {.kind = FRAME_START, .value = {buf_span(&surroundings), run->request.code}},
    };
    lease_send(run->lease, frames, COUNT_OF(frames));
    run->frames_sent = COUNT_OF(frames);
    run->phase = PHASE_RUNNING;
}

static void on_worker_lost(void *owner, enum lease_loss loss, const char *why)
{
    struct run *run = owner;
    if (loss == LOSS_UNUSED)
        start_over(run, run->flavor);
    else if (loss == LOSS_NO_WORKER)
        run_fail(run, "SandboxUnavailable", "%s", why);
    else
        run_crash(run, why);
}

bool start_claim_worker(struct run *run, enum flavor flavor, struct error *error)
{
    static const struct lease_handler handler = {send_program, frames_admit, frames_handle,
                                                 on_worker_lost};
    if (++run->workers_tried > MAX_WORKERS_TRIED)
        return error_set(error, "one worker after another died before the code could start");
    run->phase = PHASE_WAITING;
    run->flavor = flavor;
    run->lease = pool_lease(run->context->pool, flavor, &handler, run, error);
    if (run->lease && lease_is_ready(run->lease))
        send_program(run);
    return run->lease != NULL;
}

void start_over(struct run *run, enum flavor flavor)
{
    struct error error;
    lease_release(run->lease);
    run->lease = NULL;
    namespaces_reset(run);
    if (!start_claim_worker(run, flavor, &error))
        run_fail(run, "SandboxUnavailable", "%s", error.message);
}
