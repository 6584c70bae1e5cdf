#include "run/state.h"

#include "base/emit.h"

/* Enough for a change of flavor, and for every warm worker to turn out dead. */
#define MAX_WORKERS_TRIED 32
/* So that polling takes a hundredth of the CPU cap at most. */
#define BUSY_MS_PER_SPIN 25

/* The `StartMessage` of guest/core/run.ts. */
static void emit_surroundings(struct run *run, struct buf *out)
{
    const struct run_request *request = &run->request;
    buf_append_char(out, '{');
    emit_json_field(out, "input", request->input.json);
    emit_flag_field(out, "inputTagged", request->input.tagged);
    regional_emit_members(out, &request->regional);
    emit_flag_field(out, "strict", request->strict);
    emit_flag_field(out, "freeze", request->freeze);
    emit_flag_field(out, "cloneValue", request->clone_value);
    emit_flag_field(out, "logArguments", request->log_arguments);
    emit_integer_field(out, "timeoutMs", request->caps.timeout_ms);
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
        /* The kernel's count would run on from one run of a worker to the next. */
        .cpu_seconds = pool_resets(run->context->pool) ? 0 : (uint64_t)caps->busy_ms / 1000 + 3,
        .reports_clock = run->context->store != NULL,
        .spins = (uint64_t)caps->busy_ms / BUSY_MS_PER_SPIN,
    };
    memcpy(setup.seed, run->seed, sizeof setup.seed);

    AUTO_BUF struct buf surroundings = {0}, setup_and_clock = {0};
    emit_surroundings(run, &surroundings);
    buf_append_bytes(&setup_and_clock, &setup, sizeof setup);
    replay_append_clock(run, &setup_and_clock);
    if (setup_and_clock.failed || surroundings.failed || run->functions.failed) {
        run_exceed(run, LIMIT_MEMORY);
        return;
    }
    struct frame frames[] = {
        {.kind = FRAME_SETUP, .value.bytes = buf_span(&setup_and_clock)},
        {.kind = FRAME_START, .value = {buf_span(&surroundings), run->request.code}},
    };
    lease_send(run->lease, frames, COUNT_OF(frames));
    run->frames_sent = COUNT_OF(frames);
    run->phase = PHASE_RUNNING;
    run->idle = false;
    if (run->journal.entries.size)
        replay_begin(run);
}

static void do_without_worker(struct run *run, const struct error *error)
{
    if (run->replay.is_resuming)
        resume_refuse(run, error);
    else
        run_fail(run, "SandboxUnavailable", "%s", error->message);
}

static void on_worker_lost(void *owner, enum lease_loss loss, const char *why)
{
    struct run *run = owner;
    if (loss == LOSS_UNUSED) {
        start_over(run, run->flavor);
    } else if (loss == LOSS_NO_WORKER) {
        struct error error;
        error_set(&error, "%s", why);
        do_without_worker(run, &error);
    } else {
        run_crash(run, why);
    }
}

/* Which runs may follow each other on one worker. Its memory limit can never be raised again. */
static void describe_kin(const struct run_request *request, struct buf *kin)
{
    emit_integer(kin, request->caps.memory_mb);
    emit_text_field(kin, "tenant", request->tenant);
}

bool start_claim_worker(struct run *run, enum flavor flavor, struct error *error)
{
    static const struct lease_handler handler = {send_program, frames_admit, frames_handle,
                                                 on_worker_lost};
    if (++run->workers_tried > MAX_WORKERS_TRIED)
        return error_set(error, "one worker after another died before the code could start");
    run->phase = PHASE_WAITING;
    run->flavor = flavor;
    AUTO_BUF struct buf kin = {0};
    if (pool_resets(run->context->pool))
        describe_kin(&run->request, &kin);
    if (kin.failed)
        return error_no_memory(error);
    run->lease = pool_lease_among(run->context->pool, flavor, buf_text(&kin), &handler, run, error);
    if (run->lease && lease_is_ready(run->lease))
        send_program(run);
    return run->lease != NULL;
}

void start_over(struct run *run, enum flavor flavor)
{
    struct error error;
    lease_release(run->lease);
    run->lease = NULL;
    if (!start_claim_worker(run, flavor, &error))
        do_without_worker(run, &error);
}

void start_again(struct run *run)
{
    run->workers_tried = 0;
    start_over(run, run->flavor);
}
