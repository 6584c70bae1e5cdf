#include "config/manage.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/file.h"
#include "config/config.h"
#include "config/edit.h"
#include "config/entries.h"
#include "config/text_file.h"

/* The lock is on the folder, because each change replaces the file. */
int manage_lock(const char *path, struct error *error)
{
    if (!file_make_parents(path, error))
        return -1;
    AUTO_FREE char *folder = path_folder_of(path);
    AUTO_CLOSE int fd = folder ? open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (fd >= 0 && flock(fd, LOCK_EX) == 0)
        return take_fd(&fd);
    error_errno(error, "cannot lock the folder of %s", path);
    return -1;
}

static bool read_servers(const char *path, struct jsonc_document *document, struct entries *entries,
                         struct error *error)
{
    if (config_is_toml(path))
        return error_as(error, ERROR_INVALID, "%s: hutch cannot edit TOML; see `hutch init`", path);
    return document_read(document, path, error) &&
           (entries_find(buf_span(&document->json), false, entries, error) ||
            error_wrap(error, "%s", path));
}

/* A file may have several maps of servers, and the name may be in more than one. */
static bool remove_everywhere(struct jsonc_document *document, const struct entries *entries,
                              const char *name, struct error *error)
{
    if (entries_get(entries, name)->is_of_project)
        return error_as(error, ERROR_INVALID,
                        "%s is Claude Code's own for this folder; use `claude mcp remove`", name);
    if (entries->dialect == &dialects[DIALECT_BARE])
        return document_remove(document, "", name, error);
    for (const struct dialect *dialect = dialects; dialect < dialects + DIALECT_BARE; dialect++)
        if (!is_one_of(span_of(name), dialect->other_keys) &&
            !document_remove(document, dialect->path, name, error))
            return false;
    return true;
}

/* A folder counts only if it is written like a path, since `npx github` may be run beside one. */
static bool is_relative_path(const char *word, bool is_command)
{
    struct stat info;
    if (word[0] == '/' || (is_command && !strchr(word, '/')) || stat(word, &info) != 0)
        return false;
    return S_ISREG(info.st_mode) || word[0] == '.' || strchr(word, '/');
}

static bool fill_entry(struct new_entry *entry, char *const *words, struct error *error)
{
    if (path_is_url(words[0])) {
        entry->url = words[0];
        return !(words[1] || entry->cwd || entry->env.count) ||
               error_as(error, ERROR_INVALID, "a URL takes no arguments, --cwd or --env");
    }
    if (entry->headers.count)
        return error_as(error, ERROR_INVALID, "--header is for a server at a URL");
    AUTO_FREE char *here = entry->cwd ? NULL : realpath(".", NULL);
    for (char *const *word = words; *word; word++)
        texts_take(&entry->argv, here && is_relative_path(*word, word == words)
                                     ? path_resolve(here, *word)
                                     : strdup(*word));
    return true;
}

bool manage_add(const char *path, const char *name, char *const *words, struct new_entry *entry,
                bool may_replace, struct error *error)
{
    AUTO_DOCUMENT struct jsonc_document document = {0};
    AUTO_ENTRIES struct entries entries = {0};
    if (!*name || !*words[0])
        return error_as(error, ERROR_INVALID, "neither the name nor the command may be empty");
    AUTO_CLOSE int lock = fill_entry(entry, words, error) ? manage_lock(path, error) : -1;
    if (lock < 0 || !read_servers(path, &document, &entries, error))
        return false;
    if (entries_get(&entries, name) && !may_replace)
        return error_as(error, ERROR_INVALID, "%s already has a server %s; replace it with --force",
                        path, name);
    if (entries_get(&entries, name) && !remove_everywhere(&document, &entries, name, error))
        return false;
    const struct dialect *dialect = entries.dialect ? entries.dialect : &dialects[DIALECT_STANDARD];
    if (!dialect_is_server(dialect, name, SPAN("{\"url\":\"\"}")))
        return error_as(error, ERROR_INVALID, "%s cannot be a server's name in %s", name, path);
    AUTO_BUF struct buf json = {0};
    dialect_emit_entry(dialect, entry, &json);
    return (!json.failed || error_no_memory(error)) &&
           document_add(&document, dialect->path, name, buf_span(&json), error) &&
           text_file_write(path, buf_span(&document.text), error);
}

bool manage_remove(const char *path, const char *name, struct error *error)
{
    AUTO_DOCUMENT struct jsonc_document document = {0};
    AUTO_ENTRIES struct entries entries = {0};
    AUTO_CLOSE int lock = manage_lock(path, error);
    if (lock < 0 || !read_servers(path, &document, &entries, error))
        return false;
    if (entries_get(&entries, name))
        return remove_everywhere(&document, &entries, name, error) &&
               text_file_write(path, buf_span(&document.text), error);
    AUTO_BUF struct buf names = {0};
    for (size_t i = 0; i < entries.count; i++)
        buf_printf(&names, "%s%s", i ? ", " : "; it has ", entries.items[i].name);
    return error_as(error, ERROR_INVALID, "%s has no server %s%s", path, name, buf_text(&names));
}
