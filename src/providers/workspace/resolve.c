#include "providers/workspace/resolve.h"

#include <fcntl.h>
#include <limits.h>

#include "providers/workspace/beneath.h"
#include "providers/workspace/paths.h"

struct walk {
    struct resolver *resolver;
    struct buf reached; /* the guest's absolute path so far, which has no link in it */
    struct fault *fault;
};

static bool walk_path(struct walk *walk, const char *path, bool is_link_target);

static bool refuse_escape(struct walk *walk)
{
    return fault_set(walk->fault, EACCES, "a symbolic link leads outside " GUEST_ROOT);
}

/* Fills `target` if the place reached is a link. The operation reports a missing one. */
static bool read_link(struct walk *walk, char target[static PATH_MAX])
{
    if (!span_starts_with(buf_span(&walk->reached), SPAN(GUEST_ROOT "/")))
        return false;
    const char *path = buf_text(&walk->reached) + strlen(GUEST_ROOT "/");
    struct fault unused;
    AUTO_CLOSE int fd = beneath_open(walk->resolver->root, path, O_PATH | O_NOFOLLOW, &unused);
    ssize_t size = fd < 0 ? -1 : readlinkat(fd, "", target, PATH_MAX - 1);
    target[size < 0 ? 0 : size] = '\0';
    return size > 0;
}

/* An absolute target may name the root as the host does, or as a command in the container does. */
static bool walk_absolute_target(struct walk *walk, const char *target)
{
    const char *folder = walk->resolver->folder;
    const char *root = path_contains(folder, target) ? folder : GUEST_ROOT;
    if (!path_contains(root, target))
        return refuse_escape(walk);
    buf_truncate(&walk->reached, strlen(GUEST_ROOT));
    return walk_path(walk, target + strlen(root), true);
}

static bool follow_if_link(struct walk *walk)
{
    AUTO_FREE char *target = malloc(PATH_MAX);
    if (!target || walk->reached.failed)
        return fault_set(walk->fault, ENOMEM, NULL);
    if (!read_link(walk, target))
        return true;
    if (++walk->resolver->links_followed > PATH_MAX_LINKS)
        return fault_set(walk->fault, ELOOP, NULL);
    if (*target == '/')
        return walk_absolute_target(walk, target);
    path_step(&walk->reached, SPAN(".."));
    return walk_path(walk, target, true);
}

static bool walk_path(struct walk *walk, const char *path, bool is_link_target)
{
    for (struct span part; path_next_part(&path, &part);) {
        /* To the host, a link to "../workspace" is no way back in. */
        if (is_link_target && span_is(part, "..") && walk->reached.size == strlen(GUEST_ROOT))
            return refuse_escape(walk);
        path_step(&walk->reached, part);
        bool is_last = !is_link_target && !path[strspn(path, "/")];
        if ((!is_last || walk->resolver->follows_last) && !follow_if_link(walk))
            return false;
    }
    return true;
}

/* One system call shows that most paths have no link in them. */
static bool has_link(const struct resolver *resolver, const char *clean)
{
    struct fault fault;
    int flags = O_PATH | (resolver->follows_last ? 0 : O_NOFOLLOW);
    AUTO_CLOSE int fd = beneath_open(resolver->root, clean, flags, &fault);
    return fd < 0 && fault.code == ELOOP;
}

char *resolve_path(struct resolver *resolver, const char *given, struct fault *fault)
{
    resolver->links_followed = 0;
    char *clean = path_normalize(given, fault);
    /* After a link, ".." means the parent of its target, which the text alone cannot tell. */
    bool climbs = strstr(given, "..") && (clean || fault->code == EACCES);
    if (!climbs && !(clean && has_link(resolver, clean)))
        return clean;
    free(clean);

    struct walk walk = {.resolver = resolver, .fault = fault};
    buf_append_text(&walk.reached, *given == '/' ? "" : GUEST_ROOT);
    bool walked = walk_path(&walk, given, false);
    buf_append_char(&walk.reached, '/');
    if (walk.reached.failed)
        walked = fault_set(fault, ENOMEM, NULL);
    char *resolved = walked ? path_normalize(buf_text(&walk.reached), fault) : NULL;
    buf_free(&walk.reached);
    return resolved;
}
