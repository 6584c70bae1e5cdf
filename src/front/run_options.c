#include "front/run_options.h"

#include "base/scan.h"

static bool read_retry(struct run_options *options, struct run_request *request, struct span value,
                       struct error *error)
{
    AUTO_FREE char *id = scan_text(value);
    if (!id || strlen(id) >= sizeof options->retry_of)
        return error_as(error, ERROR_INVALID, "retryOf must be a run's id");
    request->retry_of = memcpy(options->retry_of, id, strlen(id) + 1);
    return true;
}

static bool *switch_named(struct run_request *request, struct span key)
{
    if (scan_is(key, "clone"))
        return &request->clone_value;
    if (scan_is(key, "freeze"))
        return &request->freeze;
    return scan_is(key, "keep") ? &request->keep : NULL;
}

static bool read_option(struct run_options *options, struct run_request *request, struct span key,
                        struct span value, struct error *error)
{
    if (scan_is(key, "caps"))
        return caps_read(&request->caps, value, error);
    if (scan_is(key, "approval"))
        return approval_mode_read(value, &request->approval) ||
               error_as(error, ERROR_INVALID, "approval must be deny, pause, later or all");
    if (scan_is(key, "retryOf"))
        return read_retry(options, request, value, error);

    bool *setting = switch_named(request, key);
    if (!setting)
        return error_as(error, ERROR_INVALID, "there is no option named %.*s", SPAN_ARGS(key));
    if (scan_kind(value) != SCAN_BOOLEAN)
        return error_as(error, ERROR_INVALID, "%.*s must be true or false", SPAN_ARGS(key));
    *setting = scan_is_true(value);
    return true;
}

bool run_options_read(struct run_options *options, struct run_request *request, struct span json,
                      const char *const *others, struct error *error)
{
    struct scan_cursor cursor = scan_enter(json);
    struct span key, value;
    while (scan_next_member(&cursor, &key, &value)) {
        const char *const *other = others;
        while (*other && !scan_is(key, *other))
            other++;
        if (*other || scan_kind(value) == SCAN_NULL)
            continue;
        if (!read_option(options, request, key, value, error))
            return false;
    }
    return true;
}
