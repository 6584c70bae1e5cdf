#include "config/text_file.h"

#include <sys/stat.h>
#include <unistr.h>

#include "base/file.h"
#include "base/utf8.h"

/* Claude Code keeps its history in the file that has its servers, so that one can be large. */
#define MAX_FILE_SIZE (64 * MIB)

size_t text_line_at(struct span text, size_t offset)
{
    size_t line = 1;
    for (size_t i = 0; i < offset; i++)
        line += text.data[i] == '\n';
    return line;
}

static void append_with_line_feeds(struct buf *out, struct span text)
{
    for (const char *cr; (cr = memchr(text.data, '\r', text.size));) {
        buf_append(out, span_between(text.data, cr));
        text = span_between(cr + 1, text.data + text.size);
        if (!span_starts_with(text, SPAN("\n")))
            buf_append_char(out, '\n');
    }
    buf_append(out, text);
}

bool text_file_read(const char *path, struct buf *text, struct error *error)
{
    AUTO_BUF struct buf bytes = {0};
    if (!file_read(path, MAX_FILE_SIZE, &bytes, error))
        return false;
    append_with_line_feeds(text, utf8_without_bom(buf_span(&bytes)));
    if (text->failed)
        return error_no_memory(error);

    /* No text holds a NUL, but UTF-16 is full of them. */
    const uint8_t *start = (const uint8_t *)buf_text(text), *bad = u8_check(start, text->size);
    size_t offset = bad ? (size_t)(bad - start) : strlen(buf_text(text));
    return offset == text->size ||
           error_as(error, ERROR_INVALID,
                    "%s: line %zu is in an encoding such as UTF-16 or Windows-1252; "
                    "save the file as UTF-8",
                    path, text_line_at(buf_span(text), offset));
}

/*
 * Only root can give a file away, and anyone else can give it only a group of their own. If the
 * group cannot be kept, the file's new group must not get the rights of the old one.
 */
static bool restore_access(const char *path, const struct stat *old, struct error *error)
{
    uid_t owner = geteuid() == 0 ? old->st_uid : (uid_t)-1;
    struct stat now;
    bool keeps_group = chown(path, owner, old->st_gid) == 0 ||
                       (stat(path, &now) == 0 && now.st_gid == old->st_gid);
    mode_t kept_bits = keeps_group ? ACCESSPERMS : S_IRWXU | S_IRWXO;
    return chmod(path, old->st_mode & kept_bits) == 0 ||
           error_errno(error, "wrote %s, but cannot restore its mode", path);
}

bool text_file_write(const char *path, struct span text, struct error *error)
{
    AUTO_FREE char *real = realpath(path, NULL);
    AUTO_BUF struct buf old = {0}, bytes = {0};
    struct stat info;
    if (!real || stat(real, &info) != 0)
        return file_replace(path, text, error);
    if (!file_read(real, MAX_FILE_SIZE, &old, error))
        return false;
    bool has_crlf = strstr(buf_text(&old), "\r\n");
    for (size_t i = 0; i < text.size; i++) {
        if (has_crlf && text.data[i] == '\n')
            buf_append_char(&bytes, '\r');
        buf_append_char(&bytes, text.data[i]);
    }
    return (!bytes.failed || error_no_memory(error)) &&
           file_replace(real, buf_span(&bytes), error) && restore_access(real, &info, error);
}
