#include "loader/project/bundler.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "base/file.h"
#include "base/process.h"
#include "base/scan.h"

#define MAX_OUTPUT_BYTES (64 * MIB)

struct bundler {
    struct process *process;
    struct sources *sources;
    bundler_callback *on_done;
    void *owner;
    char *folder;
    int messages;           /* a file in memory */
    struct texts temporary; /* a folder, then the bundle and the list of inputs in it */
};

enum {
    TEMPORARY_FOLDER,
    TEMPORARY_BUNDLE,
    TEMPORARY_INPUTS
};

char *bundler_find(const char *folder)
{
    for (struct span above = span_of(folder);;) {
        AUTO_BUF struct buf path = {0};
        buf_printf(&path, "%.*s/node_modules/.bin/esbuild", SPAN_ARGS(above));
        if (access(buf_text(&path), X_OK) == 0)
            return buf_take(&path);
        const char *slash = memrchr(above.data, '/', above.size);
        if (!slash)
            return NULL;
        above = span_between(above.data, slash);
    }
}

static void note_inputs(const struct bundler *bundler)
{
    AUTO_BUF struct buf json = {0};
    struct error ignored;
    if (!file_read(bundler->temporary.items[TEMPORARY_INPUTS], MAX_OUTPUT_BYTES, &json, &ignored))
        return;
    struct scan_cursor inputs = scan_enter(scan_member(buf_span(&json), "inputs"));
    for (struct span key, value; scan_next_member(&inputs, &key, &value);) {
        AUTO_FREE char *name = scan_text(key);
        AUTO_BUF struct buf path = {0};
        if (!name || strstr(name, "node_modules/"))
            continue;
        buf_printf(&path, "%s/%s", bundler->folder, name);
        sources_note(bundler->sources, buf_text(&path));
    }
}

static void on_ended(void *owner, struct process_exit ending)
{
    struct bundler *bundler = owner;
    AUTO_BUF struct buf output = {0};
    struct error error;
    if (ending.code == 0 &&
        file_read(bundler->temporary.items[TEMPORARY_BUNDLE], MAX_OUTPUT_BYTES, &output, &error)) {
        note_inputs(bundler);
        bundler->on_done(bundler->owner, buf_span(&output), NULL);
        return;
    }
    char how[64];
    buf_truncate(&output, 0);
    buf_printf(&output, "esbuild %s:\n", process_describe_exit(ending, how));
    if (lseek(bundler->messages, 0, SEEK_SET) != 0 ||
        !file_read_fd(bundler->messages, 64 * KIB, &output, &error))
        buf_append_text(&output, "(its messages are cut short)");
    bundler->on_done(bundler->owner, SPAN_NONE, buf_text(&output));
}

static bool make_temporary(struct bundler *bundler, struct error *error)
{
    const char *base = getenv("TMPDIR");
    struct texts *paths = &bundler->temporary;
    texts_printf(paths, "%s/hutch-dev-XXXXXX", base && base[0] == '/' ? base : "/tmp");
    if (paths->failed || !mkdtemp(paths->items[TEMPORARY_FOLDER])) {
        texts_free(paths);
        return error_errno(error, "cannot make a folder for the bundle");
    }
    texts_printf(paths, "%s/bundle.js", paths->items[TEMPORARY_FOLDER]);
    texts_printf(paths, "%s/inputs.json", paths->items[TEMPORARY_FOLDER]);
    return !paths->failed || error_no_memory(error);
}

static bool spawn_esbuild(struct bundler *bundler, uv_loop_t *loop, const char *main,
                          struct error *error)
{
    /* Node's modules may also be imported without their prefix. */
    static const char *const externals[] = {"cloudflare:*", "node:*",         "assert", "buffer",
                                            "crypto",       "events",         "path",   "timers",
                                            "querystring",  "string_decoder", "url",    "util"};
    AUTO_TEXTS struct texts argv = {0};
    texts_take(&argv, bundler_find(bundler->folder));
    texts_printf(&argv, "./%s", main);
    TEXTS_ADD(&argv, "--bundle", "--format=esm", "--target=es2023", "--platform=browser",
              "--conditions=workerd,worker", "--loader:.html=text", "--loader:.sql=text",
              "--loader:.bin=binary", "--log-level=error", "--color=false");
    for (size_t i = 0; i < COUNT_OF(externals); i++)
        texts_printf(&argv, "--external:%s", externals[i]);
    texts_printf(&argv, "--outfile=%s", bundler->temporary.items[TEMPORARY_BUNDLE]);
    texts_printf(&argv, "--metafile=%s", bundler->temporary.items[TEMPORARY_INPUTS]);
    if (argv.failed)
        return error_set(error, "the project has no esbuild any more");

    bundler->messages = memfd_create("esbuild", MFD_CLOEXEC);
    if (bundler->messages < 0)
        return error_errno(error, "cannot run esbuild");
    const int fds[] = {-1, bundler->messages, bundler->messages};
    struct process_options options = {(const char *const *)argv.items, (const char *const *)environ,
                                      bundler->folder, fds, COUNT_OF(fds)};
    bundler->process = process_spawn(loop, &options, on_ended, bundler, error);
    return bundler->process != NULL;
}

struct bundler *bundler_start(uv_loop_t *loop, const char *folder, const char *main,
                              struct sources *sources, bundler_callback *on_done, void *owner,
                              struct error *error)
{
    struct bundler *bundler = malloc(sizeof *bundler);
    if (bundler)
        *bundler = (struct bundler){NULL, sources, on_done, owner, strdup(folder), .messages = -1};
    if (!bundler || !bundler->folder)
        error_no_memory(error);
    else if (make_temporary(bundler, error) && spawn_esbuild(bundler, loop, main, error))
        return bundler;
    bundler_free(bundler);
    return NULL;
}

void bundler_free(struct bundler *bundler)
{
    if (!bundler)
        return;
    if (bundler->process)
        process_free(bundler->process);
    if (bundler->messages >= 0)
        close(bundler->messages);
    for (size_t i = bundler->temporary.count; i-- > 0;)
        (i == TEMPORARY_FOLDER ? rmdir : unlink)(bundler->temporary.items[i]);
    texts_free(&bundler->temporary);
    free(bundler->folder);
    free(bundler);
}
