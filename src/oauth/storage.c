#include "oauth/storage.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>

#include "base/emit.h"
#include "base/file.h"
#include "base/members.h"
#include "base/sha256.h"
#include "oauth/oauth.h"
#include "oauth/syntax.h"

#define MAX_FILE MIB
#define FIELD(key, field) MEMBER_OF(struct oauth_record, key, field, .min = 0)

static const struct member record_rows[] = {
    FIELD("issuer", issuer),
    FIELD("tokenUrl", token_url),
    FIELD("revocationUrl", revocation_url),
    FIELD("resource", resource),
    FIELD("clientId", client_id),
    FIELD("clientSecret", client_secret),
    FIELD("authMethod", auth_method),
    FIELD("scope", scope),
    FIELD("network", network),
    FIELD("accessToken", access_token),
    FIELD("refreshToken", refresh_token),
    FIELD("signedInAt", signed_in_at_ms),
    FIELD("renewAt", renew_at_ms),
    {0},
};

static void write_record(struct buf *out, const struct oauth_record *record)
{
    buf_append_char(out, '{');
    for (const struct member *row = record_rows; row->key; row++)
        if (row->type == MEMBER_TYPE_TEXT)
            emit_text_field(out, row->key, *(char *const *)((const char *)record + row->offset));
    emit_integer_field(out, "signedInAt", record->signed_in_at_ms);
    emit_integer_field(out, "renewAt", record->renew_at_ms);
    buf_append_char(out, '}');
}

void record_free(struct oauth_record *record)
{
    members_free(record_rows, record);
    *record = (struct oauth_record){0};
}

bool record_copy(struct oauth_record *to, const struct oauth_record *from)
{
    struct error ignored;
    AUTO_BUF struct buf json = {0};
    write_record(&json, from);
    return !json.failed &&
           members_read(buf_span(&json), record_rows, to, MEMBERS_LENIENT, &ignored);
}

void storage_init(struct oauth_storage *storage, struct span key)
{
    AUTO_BUF struct buf name = {0};
    buf_append_text(&name, OAUTH_FOLDER "/");
    sha256_append_hex(&name, key, SHA256_DIGEST_SIZE / 2);
    storage->stem = name.failed ? NULL : file_user_path(USER_STATE, buf_text(&name));
}

void storage_destroy(struct oauth_storage *storage)
{
    free(storage->stem);
    buf_free(&storage->known);
}

/* For the caller to free; NULL if there is no place for the files. */
static char *path_of(const struct oauth_storage *storage, const char *extension)
{
    AUTO_BUF struct buf path = {0};
    if (!storage->stem)
        return NULL;
    buf_printf(&path, "%s.%s", storage->stem, extension);
    return buf_take(&path);
}

/* A file that is missing or damaged reads as empty. False if it cannot be read just now. */
static bool read_json(const struct oauth_storage *storage, const char *extension, struct buf *json)
{
    struct error error;
    AUTO_FREE char *path = path_of(storage, extension);
    if (!path || !file_read(path, MAX_FILE, json, &error))
        return path && error.kind == ERROR_MISSING;
    if (!scan_validate(buf_span(json), 0, &error))
        buf_truncate(json, 0);
    return true;
}

static bool write_json(const struct oauth_storage *storage, const char *extension,
                       const struct buf *json, struct error *error)
{
    AUTO_FREE char *path = path_of(storage, extension);
    if (!storage->stem)
        return error_set(error, "there is no folder for tokens: set HOME or XDG_STATE_HOME");
    return path && !json->failed ? file_replace(path, buf_span(json), error)
                                 : error_no_memory(error);
}

bool storage_reload(struct oauth_storage *storage, struct oauth_record *record)
{
    AUTO_BUF struct buf json = {0};
    if (!read_json(storage, "json", &json) ||
        span_equals(buf_span(&json), buf_span(&storage->known)))
        return false;
    record_free(record);
    members_pick(buf_span(&json), record_rows, record);
    buf_free(&storage->known);
    storage->known = buf_move(&json);
    return true;
}

bool storage_save(struct oauth_storage *storage, const struct oauth_record *record,
                  struct error *error)
{
    AUTO_BUF struct buf json = {0};
    write_record(&json, record);
    if (!write_json(storage, "json", &json, error))
        return false;
    buf_free(&storage->known);
    storage->known = buf_move(&json);
    return true;
}

bool storage_remove(const struct oauth_storage *storage, struct error *error)
{
    AUTO_FREE char *tokens = path_of(storage, "json");
    AUTO_FREE char *challenge = path_of(storage, "challenge");
    if (challenge)
        unlink(challenge);
    if (tokens && unlink(tokens) == 0)
        return true;
    return !tokens || errno == ENOENT ? error_as(error, ERROR_MISSING, "nobody is signed in")
                                      : error_errno(error, "cannot remove %s", tokens);
}

void storage_load_challenge(const struct oauth_storage *storage, struct saved_challenge *saved)
{
    AUTO_BUF struct buf json = {0};
    if (!read_json(storage, "challenge", &json))
        return;
    scope_add_json(&saved->scope, scan_member(buf_span(&json), "scope"));
    if (!saved->metadata_url.size)
        scan_string(scan_member(buf_span(&json), "metadataUrl"), &saved->metadata_url);
}

void storage_save_challenge(const struct oauth_storage *storage,
                            const struct saved_challenge *saved)
{
    struct error ignored;
    AUTO_BUF struct buf json = {0};
    buf_append_char(&json, '{');
    emit_string_field(&json, "metadataUrl", buf_span(&saved->metadata_url));
    emit_string_field(&json, "scope", buf_span(&saved->scope));
    buf_append_char(&json, '}');
    write_json(storage, "challenge", &json, &ignored);
}

bool storage_try_lock(const struct oauth_storage *storage, int *fd)
{
    struct error ignored;
    AUTO_FREE char *path = path_of(storage, "lock");
    AUTO_CLOSE int lock = path && file_make_parents(path, &ignored)
                              ? open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600)
                              : -1;
    if (lock >= 0 && flock(lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return false;
    *fd = take_fd(&lock);
    return true;
}
