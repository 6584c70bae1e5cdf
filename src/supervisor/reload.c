#include "supervisor/reload.h"

#include "base/log.h"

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
           a->resets != b->resets || old->tenant_memory_mb != new->tenant_memory_mb ||
           old->retention_days != new->retention_days || !span_is(span_of(old->store), new->store);
}

static bool take_up(struct reload *reload, struct supervisor *supervisor, struct error *error)
{
    /* Without this check, the loss of the user's own file would bring in the defaults. */
    if (!reload->seen.st_ino)
        return error_set(error, "%s is gone", reload->path);
    struct config *config = reload->load(reload->owner, error);
    if (config && needs_restart(supervisor->config, config))
        log_notice("%s: changes to \"pool\" and \"store\" take effect at the next start",
                   reload->path);
    return config && supervisor_reconfigure(supervisor, config, error);
}

bool reload_check(struct reload *reload, struct supervisor *supervisor)
{
    struct stat now = version_of(reload->path);
    /* A pipe can be read only once. */
    if (is_same_version(&now, &reload->seen) || (now.st_ino && !S_ISREG(now.st_mode)))
        return false;
    reload->seen = now;
    if (!take_up(reload, supervisor, &reload->problem)) {
        error_wrap(&reload->problem, "hutch's config has changed but cannot be used, so the "
                                     "earlier one is still in force");
        log_notice("%s", reload->problem.message);
        return false;
    }
    reload->problem.message[0] = '\0';
    return true;
}
