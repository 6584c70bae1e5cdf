#include "providers/git/links.h"

#include <fcntl.h>
#include <limits.h>

#include "providers/git/guard.h"
#include "providers/workspace/beneath.h"
#include "providers/workspace/link_lock.h"
#include "providers/workspace/paths.h"

/* The known options of `clone`. Another might take a value, which could pass for the folder. */
#define CLONE_FLAG_LETTERS "lnqsv46"
#define CLONE_VALUE_LETTERS "bjo"
#define CLONE_FLAGS                                                                     \
    "also-filter-submodules bare checkout dissociate hardlinks ipv4 ipv6 local mirror " \
    "progress quiet recurse-submodules recursive reject-shallow remote-submodules "     \
    "shallow-submodules shared single-branch sparse tags verbose"
#define CLONE_VALUES                                                                   \
    "branch depth filter jobs origin ref-format reference reference-if-able revision " \
    "server-option shallow-exclude shallow-since"

/*
 * The script finds the repository as git would. A `commondir` of "././" is the placeholder of
 * jail/repository_lock.c. The last two settings let an artifact take a shallow clone, and record
 * the time of the push.
 */
const char links_receive_pack[] =
    "--receive-pack=receive() {\n"
    "  for place in \"$1/.git\" \"$1\" \"$1.git/.git\" \"$1.git\"; do\n"
    "    found=$(git rev-parse --resolve-git-dir \"$place\" 2>/dev/null) && break\n"
    "  done || { echo \"fatal: '$1' does not appear to be a git repository\" >&2; exit 128; }\n"
    "  case $found in /*) ;; *) found=./$found ;; esac\n"
    "  cd -P \"$found\" || exit\n"
    "  case $PWD/ in */.git/*) ;; *)\n"
    "    stray=$(find . -type l) || exit\n"
    "    [ ! -e commondir ] || [ \"$(cat commondir)\" = ././ ] || stray=./commondir\n"
    "    [ -z \"$stray\" ] ||\n"
    "      { echo \"fatal: refusing a repository with a link in it: $stray\" >&2; exit 128; }\n"
    "  esac\n"
    "  exec git -c core.hooksPath=/dev/null -c core.fsmonitor=false"
    " -c core.alternateRefsCommand=true -c receive.denyCurrentBranch=refuse -c receive.autogc=0"
    " -c receive.shallowUpdate=true -c receive.updateServerInfo=true receive-pack .\n"
    "}; receive";

/* How many words an option of `clone` is, with its value. 0 if it is unknown. */
static size_t option_width(const char *option)
{
    if (option[1] != '-') {
        const char *rest = option + 1 + strspn(option + 1, CLONE_FLAG_LETTERS);
        if (!*rest)
            return option[1] ? 1 : 0;
        return !strchr(CLONE_VALUE_LETTERS, *rest) ? 0 : rest[1] ? 1 : 2;
    }
    struct span name = span_of(option + 2);
    if (strchr(option, '=') || span_starts_with(name, SPAN("no-")) || is_one_of(name, CLONE_FLAGS))
        return 1;
    return is_one_of(name, CLONE_VALUES) ? 2 : 0;
}

static bool find_operands(const struct texts *argv, size_t at, struct texts *operands,
                          bool *is_bare, struct error *error)
{
    for (bool has_options = true; at < argv->count;) {
        const char *word = argv->items[at];
        size_t width = 1;
        if (!has_options || *word != '-')
            TEXTS_ADD(operands, word);
        else if (strcmp(word, "--") == 0)
            has_options = false;
        else if (!(width = option_width(word)))
            return error_set(error, "the option %.80s is not allowed, or must be spelt out", word);
        else if (at + width > argv->count)
            return error_as(error, ERROR_INVALID, "the option %.80s needs a value", word);
        *is_bare |= has_options && is_one_of(span_of(word), "--bare --mirror");
        at += width;
    }
    return !operands->failed || error_no_memory(error);
}

static void drop_ending(struct span *text, const char *ending)
{
    size_t size = strlen(ending);
    if (text->size >= size && span_is(span_after(*text, text->size - size), ending))
        text->size -= size;
}

/* "x" for "host/x.git/" and for "x/.git", as git would name it. */
static struct span usual_name(const char *url)
{
    struct span name = span_of(url);
    while (name.size && name.data[name.size - 1] == '/')
        name.size--;
    drop_ending(&name, "/.git");
    drop_ending(&name, ".git");
    size_t start = name.size;
    while (start && !strchr("/:", name.data[start - 1]))
        start--;
    return span_after(name, start);
}

static bool find_clone_folder(struct texts *argv, size_t subcommand, struct texts *destinations,
                              struct error *error)
{
    AUTO_TEXTS struct texts operands = {0};
    bool is_bare = false;
    if (!find_operands(argv, subcommand + 1, &operands, &is_bare, error))
        return false;
    if (operands.count == 1) {
        struct span name = usual_name(operands.items[0]);
        if (!name.size || name.data[0] == '-')
            return error_as(error, ERROR_INVALID, "name the folder to clone into");
        texts_printf(&operands, "%.*s%s", SPAN_ARGS(name), is_bare ? ".git" : "");
        TEXTS_ADD(argv, operands.items[1]);
    }
    for (size_t i = 1; i < operands.count; i++) {
        if (!guard_folder(operands.items[i], error))
            return false;
        TEXTS_ADD(destinations, operands.items[i]);
    }
    return (!operands.failed && !argv->failed) || error_no_memory(error);
}

/* A bare repository is made among the files that are there already. */
static void add_init_folder(struct texts *destinations, const char *folder, bool is_bare)
{
    static const char *const parts[] = {"HEAD",      "branches",     "config",
                                        "hooks",     "info",         "refs/heads",
                                        "refs/tags", "objects/info", "objects/pack"};
    TEXTS_ADD(destinations, folder);
    for (size_t i = 0; is_bare && i < COUNT_OF(parts); i++)
        texts_printf(destinations, "%s/%s", folder, parts[i]);
}

/*
 * A source may be a link itself, so only its folder counts. A word is surely a source if it is no
 * option and another such word follows it. Any other might be the destination.
 */
static void add_move_paths(const struct texts *argv, size_t first, struct texts *destinations)
{
    bool has_later_operand = false;
    for (size_t i = argv->count; i-- > first;) {
        const char *word = argv->items[i], *slash = strrchr(word, '/');
        if (!has_later_operand || *word == '-')
            TEXTS_ADD(destinations, word);
        else if (slash)
            texts_printf(destinations, "%.*s/", (int)(slash - word), word);
        has_later_operand |= *word != '-';
    }
}

bool links_find_destinations(struct texts *argv, size_t subcommand, struct texts *destinations,
                             struct error *error)
{
    if (strcmp(argv->items[subcommand], "clone") == 0)
        return find_clone_folder(argv, subcommand, destinations, error);
    if (strcmp(argv->items[subcommand], "mv") == 0)
        add_move_paths(argv, subcommand + 1, destinations);
    if (strcmp(argv->items[subcommand], "init") != 0)
        return true;
    bool is_bare = false;
    for (size_t i = subcommand + 1; i < argv->count; i++)
        is_bare |= span_starts_with(span_of(argv->items[i]), SPAN("--b"));
    /* Any word may be the folder, or none. */
    add_init_folder(destinations, ".", is_bare);
    for (size_t i = subcommand + 1; i < argv->count; i++)
        add_init_folder(destinations, argv->items[i], is_bare);
    return true;
}

/* A path outside the workspace is the jail's to refuse, unless it could lead back inside. */
static bool may_return(const char *path)
{
    struct span top = span_of(path + strspn(path, "/."));
    return strstr(path, "..") || span_starts_with(top, SPAN("proc/")) ||
           span_starts_with(top, SPAN("dev/"));
}

/* Each prefix of the path is checked, since dropping a ".." would hide a link before it. */
static bool is_direct(int root, const char *start, const char *path, struct fault *fault)
{
    if (strlen(path) >= PATH_MAX)
        return fault_set(fault, ENAMETOOLONG, NULL);
    AUTO_BUF struct buf way = {0};
    buf_append_text(&way, *path == '/' ? "" : start);
    const char *rest = path;
    for (struct span part; path_next_part(&rest, &part);) {
        buf_printf(&way, "/%.*s", SPAN_ARGS(part));
        AUTO_FREE char *clean = path_normalize(buf_text(&way), fault);
        if (!clean)
            return fault->code == EACCES && !may_return(path);
        AUTO_CLOSE int step = beneath_open(root, clean, O_PATH, fault);
        if (step < 0 && fault->code == ELOOP)
            return false;
    }
    return !way.failed || fault_set(fault, ENOMEM, NULL);
}

bool links_lock_and_check(struct jail_call *job, const struct texts *destinations, int *lock)
{
    struct fault *fault = &job->fault;
    AUTO_CLOSE int root = beneath_open_root(job->workspace_folder, fault);
    if (root >= 0)
        *lock = link_lock_take(root, LOCK_EX, &job->item.cancelled, fault);
    if (*lock < 0 || !is_direct(root, job->start_folder, ".", fault))
        return false;
    for (size_t i = 0; i < destinations->count && !job->item.cancelled; i++) {
        if (!is_direct(root, job->start_folder, destinations->items[i], fault)) {
            free(job->subject);
            job->subject = strdup(destinations->items[i]);
            return false;
        }
    }
    return !destinations->failed || fault_set(fault, ENOMEM, NULL);
}
