#include "providers/git/guard.h"

#include <fnmatch.h>

#include "providers/workspace/paths.h"

#define REMOTE_SUBCOMMANDS "clone fetch ls-remote pull push"
/* The subcommands that write outside the repository's own `.git`. */
#define WRITING_SUBCOMMANDS                                                                       \
    "apply checkout cherry-pick clean clone init merge mv pull push rebase reset restore revert " \
    "rm stash switch"
#define SUBCOMMANDS                                                                            \
    WRITING_SUBCOMMANDS " add blame branch cat-file check-ignore commit config describe diff " \
                        "fetch for-each-ref grep hash-object log ls-files ls-remote ls-tree "  \
                        "merge-base reflog remote rev-list rev-parse shortlog show show-ref "  \
                        "status symbolic-ref tag update-ref version"

/* Each runs a program, moves the repository, or writes a file that could be a hook or a config. */
static const char *const refused_options[] = {
    "git-dir",
    "work-tree",
    "separate-git-dir",
    "template",
    "config",
    "upload-pack",
    "receive-pack",
    "exec",
    "output",
    "unsafe-paths",
    "bundle-uri",
    "open-files-in-pager",
    "build-fake-ancestor",
    "strategy", /* "x/y" runs the file git-merge-x/y; `merge -s` checks the name itself */
};

/* The one-letter forms of the refused options, and the letters that a value follows in a word. */
static const struct {
    const char *subcommand, *refused, *takes_value;
} refused_letters[] = {
    {"clone", "uc", "boj"},
    {"rebase", "sx", "X"},
    {"pull", "s", "X"},
    {"grep", "O", "ef"},
};

#define REF_OPTIONS "-d --delete -q --quiet --short --no-deref --create-reflog"
#define CONFIG_QUERIES "--get --get-all --get-regexp --list -l --unset --unset-all --remove-section"
#define CONFIG_MODIFIERS \
    "--local --add --replace-all --bool --int --null -z --name-only --show-origin --show-scope"

/* An allow list, since each release of git adds config keys that name programs. */
static const char *const harmless_keys[] = {
    "user.name",
    "user.email",
    "author.*",
    "committer.*",
    "advice.*",
    "color.*",
    "column.*",
    "i18n.*",
    "status.*",
    "init.defaultBranch",
    "core.abbrev",
    "core.autocrlf",
    "core.eol",
    "core.fileMode",
    "core.ignoreCase",
    "core.longPaths",
    "core.quotePath",
    "core.safecrlf",
    "core.symlinks",
    "core.whitespace",
    "branch.sort",
    "branch.autoSetupMerge",
    "branch.*.description",
    "branch.*.merge",
    "branch.*.pushRemote",
    "branch.*.rebase",
    "branch.*.remote",
    "remote.pushDefault",
    "remote.*.fetch",
    "remote.*.prune",
    "remote.*.push",
    "remote.*.pushurl",
    "remote.*.tagOpt",
    "remote.*.url",
    "commit.cleanup",
    "commit.gpgSign",
    "commit.verbose",
    "tag.gpgSign",
    "tag.sort",
    "diff.algorithm",
    "diff.context",
    "diff.noprefix",
    "diff.renames",
    "log.date",
    "log.decorate",
    "fetch.prune",
    "pull.ff",
    "pull.rebase",
    "push.autoSetupRemote",
    "push.default",
    "push.followTags",
    "merge.conflictStyle",
    "merge.ff",
    "rebase.autoSquash",
    "rebase.autoStash",
};

static bool guard_key(const char *key, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(harmless_keys); i++)
        if (fnmatch(harmless_keys[i], key, FNM_CASEFOLD) == 0)
            return true;
    return error_set(error,
                     "refusing to set %.200s: only keys that cannot name a program are "
                     "allowed, such as user.name",
                     key);
}

/* "ext::sh -c ..." is an address that runs a command. */
static bool guard_address(const char *text, struct error *error)
{
    const char *mark = strstr(text, "::");
    return !mark || memchr(text, '[', (size_t)(mark - text)) ||
           error_set(error, "refusing an address with \"::\", which names a program");
}

static bool guard_assignment(const char *assignment, struct error *error)
{
    AUTO_FREE char *key = span_dup((struct span){assignment, strcspn(assignment, "=")});
    return key ? guard_key(key, error) && guard_address(assignment, error) : error_no_memory(error);
}

/* As in git, options end at the first word that is not one. */
static bool guard_config(char *const *words, struct error *error)
{
    bool sets = true;
    if (*words && is_one_of(span_of(*words), "get list unset set"))
        sets = strcmp(*words++, "set") == 0;
    for (; *words && **words == '-'; words++) {
        struct span option = span_of(*words);
        if (is_one_of(option, CONFIG_QUERIES))
            sets = false;
        else if (!is_one_of(option, CONFIG_MODIFIERS) && !span_starts_with(option, SPAN("--type=")))
            return error_set(error,
                             "git config %.80s is not allowed: only single keys of the "
                             "repository's own config can be set",
                             *words);
    }
    return !sets || !words[0] || !words[1] ||
           (guard_key(words[0], error) && guard_address(words[1], error));
}

/* To git, any file of a repository is a ref: "config" and "hooks/pre-commit" too. */
static bool guard_ref(const char *name, struct error *error)
{
    return strcmp(name, "HEAD") == 0 || span_starts_with(span_of(name), SPAN("refs/")) ||
           error_set(error, "the ref %.80s is not allowed: give HEAD or a name under refs/", name);
}

/* Checks the words of update-ref (a ref, then objects) or of symbolic-ref (only refs). */
static bool guard_refs(char *const *words, bool only_first, struct error *error)
{
    for (bool is_ref = true; *words; words++) {
        if (strcmp(*words, "-m") == 0 && words[1]) {
            words++;
        } else if (**words != '-') {
            if (is_ref && !guard_ref(*words, error))
                return false;
            is_ref = !only_first;
        } else if (!is_one_of(span_of(*words), REF_OPTIONS)) {
            return error_set(error, "the option %.80s is not allowed", *words);
        }
    }
    return true;
}

/* git takes any unambiguous start of an option's name for the option, and "no-" undoes one. */
static bool is_refused_long(const char *name)
{
    if (span_starts_with(span_of(name), SPAN("no-")))
        name += strlen("no-");
    struct span start = {name, strcspn(name, "=")};
    for (size_t i = 0; start.size && i < COUNT_OF(refused_options); i++)
        if (span_starts_with(span_of(refused_options[i]), start))
            return true;
    return false;
}

static bool is_refused_short(const char *subcommand, const char *letters)
{
    for (size_t i = 0; i < COUNT_OF(refused_letters); i++)
        if (strcmp(refused_letters[i].subcommand, subcommand) == 0 &&
            strcspn(letters, refused_letters[i].refused) <
                strcspn(letters, refused_letters[i].takes_value))
            return true;
    return strcmp(letters, "C") == 0;
}

/* Checks a word even after "--", since that "--" may only be another option's value. */
static bool guard_word(const char *subcommand, const char *word, struct error *error)
{
    if (word[0] == '-' &&
        (word[1] == '-' ? is_refused_long(word + 2) : is_refused_short(subcommand, word + 1)))
        return error_set(error, "the option %.80s is not allowed", word);
    if (is_one_of(span_of(subcommand), "init mv") && !guard_folder(word, error))
        return false;
    return !is_one_of(span_of(subcommand), "remote " REMOTE_SUBCOMMANDS) ||
           guard_address(word, error);
}

/* Reads git's own options, up to the subcommand. */
static bool guard_preamble(const struct texts *argv, struct git_line *line, struct error *error)
{
    size_t at = 0;
    if (argv->count > 1 && strcmp(argv->items[0], "-C") == 0) {
        line->folder = argv->items[1];
        at = 2;
    }
    for (line->options_from = at; at < argv->count && argv->items[at][0] == '-'; at++) {
        struct span option = span_of(argv->items[at]);
        if (span_is(option, "--version"))
            break;
        if (span_is(option, "-c") && at + 1 < argv->count) {
            if (!guard_assignment(argv->items[++at], error))
                return false;
        } else if (!is_one_of(option, "--no-pager -P --literal-pathspecs")) {
            return error_set(error,
                             "the option %.80s is not allowed; use cwd to choose a repository",
                             option.data);
        }
    }
    line->subcommand = at;
    return at < argv->count ||
           error_as(error, ERROR_INVALID, "\"argv\" needs a subcommand, such as [\"status\"]");
}

bool guard_command(const struct texts *argv, struct git_line *line, struct error *error)
{
    *line = (struct git_line){0};
    if (!guard_preamble(argv, line, error))
        return false;
    char *const *words = argv->items + line->subcommand;
    const char *subcommand = *words++;
    if (!is_one_of(span_of(subcommand), SUBCOMMANDS " --version"))
        return error_set(error, "git %.80s is not allowed; the subcommands are " SUBCOMMANDS,
                         subcommand);
    line->uses_remotes = is_one_of(span_of(subcommand), REMOTE_SUBCOMMANDS);
    line->writes_files = is_one_of(span_of(subcommand), WRITING_SUBCOMMANDS);
    line->pushes = strcmp(subcommand, "push") == 0;
    if (strcmp(subcommand, "config") == 0)
        return guard_config(words, error);
    if (is_one_of(span_of(subcommand), "update-ref symbolic-ref"))
        return guard_refs(words, strcmp(subcommand, "update-ref") == 0, error);
    for (; *words; words++)
        if (!guard_word(subcommand, *words, error))
            return false;
    return true;
}

bool guard_environment(const struct texts *pairs, struct error *error)
{
    static const char allowed[] = "GIT_AUTHOR_NAME GIT_AUTHOR_EMAIL GIT_AUTHOR_DATE "
                                  "GIT_COMMITTER_NAME GIT_COMMITTER_EMAIL GIT_COMMITTER_DATE "
                                  "EMAIL TZ LANG LC_ALL";
    for (size_t i = 0; i < pairs->count; i += 2)
        if (!is_one_of(span_of(pairs->items[i]), allowed))
            return error_set(error, "the variable %.80s is not allowed; these are: %s",
                             pairs->items[i], allowed);
    return true;
}

bool guard_folder(const char *path, struct error *error)
{
    return !path_enters_git(path) ||
           error_set(error, "a path into .git is not allowed: %.200s", path);
}
