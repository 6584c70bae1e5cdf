/* hutch doctor */
#include "front/cli/doctor.h"
#include "base/emit.h"
#include "front/cli/commands.h"
#include "front/cli/main_loop.h"
#include "providers/jail/probe.h"
#include "providers/workspace/workspace.h"
#include "run/api.h"
#include "run/stored.h"

#define DEFAULT_WAIT_MS 30000

struct doctor {
    struct main_loop main;
    struct buf report;
    bool healthy;
};

static void report_part(struct doctor *doctor, const char *name, const char *problem)
{
    AUTO_BUF struct buf shown = {0};
    config_redact(doctor->main.config, span_of(problem), &shown);
    emit_item(&doctor->report);
    buf_append_char(&doctor->report, '{');
    emit_text_field(&doctor->report, "name", name);
    emit_boolean_field(&doctor->report, "ok", !problem);
    emit_text_field(&doctor->report, "problem", problem ? buf_text(&shown) : NULL);
    buf_append_char(&doctor->report, '}');
    doctor->healthy &= !problem;
}

static void on_run_done(void *owner, const struct run_result *result)
{
    struct doctor *doctor = owner;
    bool right = result->status == RUN_OK && span_is(result->value.json, "42");
    const char *why =
        result->error.message.size ? buf_text(&result->error.message) : "it gave a wrong answer";
    report_part(doctor, "sandbox", right ? NULL : why);
    main_loop_stop(&doctor->main);
}

static void check_sandbox(struct doctor *doctor)
{
    static const struct run_observer observer = {.on_done = on_run_done};
    struct error error;
    struct supervisor *supervisor = doctor->main.service->supervisor;
    struct run_request request = supervisor_request(supervisor);
    request.code = SPAN("return 6 * 7");
    request.observer = &observer;
    request.owner = doctor;
    if (run_start(&supervisor->context, &request, &error))
        main_loop_run(&doctor->main);
    else
        report_part(doctor, "sandbox", error.message);
}

static void on_listed(void *owner, const struct stored_page *page, const struct error *error)
{
    struct doctor *doctor = owner;
    report_part(doctor, "store", page ? NULL : error->message);
    main_loop_stop(&doctor->main);
}

static void check_store(struct doctor *doctor)
{
    struct error error;
    if (stored_list(&doctor->main.service->supervisor->context, (struct stored_scope){0},
                    &(struct stored_filter){.limit = 1}, on_listed, doctor, &error))
        main_loop_run(&doctor->main);
    else
        report_part(doctor, "store", error.message);
}

static void check_workspace(struct doctor *doctor, const struct config *config)
{
    struct error error;
    struct workspace workspace;
    bool works = workspace_read(&workspace, config, &error) && workspace_probe(&workspace, &error);
    workspace_free(&workspace);
    report_part(doctor, "workspace", works ? NULL : error.message);
}

/* Shown whatever the config, since an SDK's modules are in none. */
static void check_jail(struct doctor *doctor, const struct config *config)
{
    struct error error;
    bool works = probe_jail(config, &error), required = probe_is_needed(config);
    emit_key(&doctor->report, "jail");
    buf_append_char(&doctor->report, '{');
    emit_boolean_field(&doctor->report, "ok", works);
    emit_boolean_field(&doctor->report, "required", required);
    emit_text_field(&doctor->report, "problem", works ? NULL : error.message);
    buf_append_char(&doctor->report, '}');
    doctor->healthy &= works || !required;
}

static void check_servers(struct doctor *doctor, double wait_ms)
{
    struct main_loop *main = &doctor->main;
    struct run_request request = supervisor_request(main->service->supervisor);
    struct api_patience patience = {wait_ms, wait_ms, .needs_fresh = true};
    if (api_wait_start(&main->loop, &request, patience, main_loop_stop, main))
        main_loop_run(main);
    doctor->healthy &= doctor_check_servers(&doctor->report, main->service->supervisor);
}

/* Takes the config. */
static bool examine(struct doctor *doctor, struct config *config, double wait_ms,
                    struct error *error)
{
    struct buf *report = &doctor->report;
    buf_append_text(report, "{\"version\":\"" HUTCH_VERSION "\"");
    emit_text_field(report, "config", config->path);
    doctor->healthy = doctor_check_protections(report);
    check_jail(doctor, config);
    if (!main_loop_open(&doctor->main, config, error))
        return false;
    buf_append_text(report, ",\"parts\":[");
    check_sandbox(doctor);
    check_store(doctor);
    if (config->workspace)
        check_workspace(doctor, config);
    buf_append_char(report, ']');
    check_servers(doctor, wait_ms);
    main_loop_close(&doctor->main);
    emit_boolean_field(report, "ok", doctor->healthy);
    buf_append_char(report, '}');
    return !report->failed || error_no_memory(error);
}

static int print_report(const struct doctor *doctor, bool as_json)
{
    AUTO_BUF struct buf out = {0};
    if (as_json)
        buf_printf(&out, "%s\n", buf_text(&doctor->report));
    else
        doctor_append_text(&out, buf_span(&doctor->report));
    return command_print(&out) == EXIT_OK && doctor->healthy ? EXIT_OK : EXIT_ERROR;
}

static int doctor_main(const struct invocation *invocation)
{
    struct error error;
    int64_t wait_ms = DEFAULT_WAIT_MS;
    if (!invocation_number(invocation, "wait-ms", 1, INT32_MAX, &wait_ms, &error))
        return command_fail(&error);
    struct doctor doctor = {0};
    struct config *config = invocation_config(invocation, &error);
    int status = config && examine(&doctor, config, (double)wait_ms, &error)
                     ? print_report(&doctor, invocation_flag(invocation, "json") != NULL)
                     : command_fail(&error);
    buf_free(&doctor.report);
    return status;
}

const struct command command_doctor = {
    .name = "doctor",
    .summary = "Prove which protections hold here, and check that each server starts",
    .flags =
        (const struct flag[]){
            {"json", NULL, "Print the findings as JSON"},
            {"wait-ms", "N", "How long a server has to list its tools; by default 30000"},
            {0},
        },
    .takes_config = true,
    .main = doctor_main,
};
