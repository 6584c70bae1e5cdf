#include "supervisor/reload.h"

#include "base/log.h"
#include "config/ceiling.h"

#define UNTRUSTED_NOTICE                                                                      \
    "hutch's config changed while a program was using tools that can write, so only its new " \
    "restrictions are in force. The user should check %s, and then restart hutch for the rest"

/* The change time also moves when a tool puts the old modification time back. */
static bool is_same_version(const struct stat *a, const struct stat *b)
{
    return a->st_ino == b->st_ino && a->st_size == b->st_size &&
           a->st_ctim.tv_sec == b->st_ctim.tv_sec && a->st_ctim.tv_nsec == b->st_ctim.tv_nsec;
}

static struct stat version_of(const char *path)
{
    struct stat info;
    return path && stat(path, &info) == 0 ? info : (struct stat){0};
}

struct config *reload_begin(struct reload *reload, const char *path, config_loader *load,
                            const void *owner, struct error *error)
{
    *reload = (struct reload){path, load, owner};
    /* Before the file is read, so that no change can slip in between. */
    reload->seen = version_of(reload->path);
    return load(owner, error);
}

static bool needs_restart(const struct config *old, const struct config *new)
{
    const struct pool_options *a = &old->pool, *b = &new->pool;
    return a->size != b->size || a->max != b->max || a->queue != b->queue ||
           a->resets != b->resets || a->session_idle_ms != b->session_idle_ms ||
           old->tenant_memory_mb != new->tenant_memory_mb ||
           old->retention_days != new->retention_days || !span_is(span_of(old->store), new->store);
}

static bool load_and_apply(struct reload *reload, struct supervisor *supervisor,
                           struct error *error)
{
    /* Without this check, the loss of the user's own file would bring in the defaults. */
    if (!reload->seen.st_ino)
        return error_set(error, "%s is gone", reload->path);
    struct config *config = reload->load(reload->owner, error);
    if (!config)
        return false;
    if (needs_restart(supervisor->config, config))
        log_notice("%s: changes to \"pool\" and \"store\" take effect at the next start",
                   reload->path);
    bool was_cut = false;
    if (reload->is_untrusted && !config_lower_to(config, supervisor->config, &was_cut)) {
        config_free(config);
        return error_no_memory(error);
    }
    if (!supervisor_reconfigure(supervisor, config, error))
        return false;
    reload->is_untrusted = was_cut;
    return true;
}

static void report_failure(struct reload *reload, const struct error *cause)
{
    static const char notice[] =
        "hutch's config has changed but cannot be used, so the earlier one is still in force";
    log_notice("%s: %s", notice, cause->message);
    /* A cause may quote a variable or a file, which a program must not get to read in this way. */
    error_set(&reload->problem, "%s: %s", notice,
              reload->is_untrusted ? "hutch's log has the cause" : cause->message);
}

bool reload_check(struct reload *reload, struct supervisor *supervisor)
{
    struct stat now = version_of(reload->path);
    /* A pipe can be read only once. */
    if (is_same_version(&now, &reload->seen) || (now.st_ino && !S_ISREG(now.st_mode)))
        return false;
    reload->seen = now;
    reload->is_untrusted |= supervisor->may_be_writing;
    struct error error;
    if (!load_and_apply(reload, supervisor, &error)) {
        report_failure(reload, &error);
        return false;
    }
    reload->problem.message[0] = '\0';
    if (reload->is_untrusted) {
        error_set(&reload->problem, UNTRUSTED_NOTICE, reload->path);
        log_notice("%s", reload->problem.message);
    }
    return true;
}

void reload_note_run_end(struct reload *reload, struct supervisor *supervisor,
                         const struct run_result *result, bool is_last)
{
    if (!supervisor->may_be_writing)
        return;
    LIST_EACH(link, &result->calls) {
        const struct call_record *call = CONTAINER_OF(link, struct call_record, link);
        reload->has_unanswered_write |=
            !call->is_read_only && (call->outcome == CALL_UNFINISHED || call->is_in_doubt);
    }
    struct stat now = version_of(reload->path);
    reload->is_untrusted |= !is_same_version(&now, &reload->seen);
    supervisor->may_be_writing = !is_last || reload->has_unanswered_write;
}
