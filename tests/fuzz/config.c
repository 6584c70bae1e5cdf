/*
 * Config files, their import and their editing. The input is the file; after a form feed comes what
 * any other file holds, such as an `envFile`. Nothing is read from the disk.
 */
#include "config/config.h"

#include "config/import.h"
#include "config/jsonc.h"
#include "fuzz.h"

#define CONFIG_PATH "/hutch.json"

static struct span config_file, other_file;

/* The linker puts this in the place of file_read. */
bool __wrap_file_read(const char *path, size_t limit, struct buf *out, struct error *error);
bool __wrap_file_read(const char *path, size_t limit, struct buf *out, struct error *error)
{
    (void)limit;
    struct span content = strcmp(path, CONFIG_PATH) == 0 ? config_file : other_file;
    buf_append(out, content);
    return content.data || error_as(error, ERROR_MISSING, "there is no %s", path);
}

static void check_server(const struct server_config *server)
{
    REQUIRE(server->name && server->argv && server->environment && server->headers);
    if (server->problem)
        return;
    REQUIRE(!server->url != !server->argv[0]);
    for (char **header = server->headers; *header; header++)
        REQUIRE(!strpbrk(*header, "\r\n"));
}

static void check_and_free(struct config *config, const struct error *error)
{
    REQUIRE(config || error->message[0]);
    if (!config)
        return;
    REQUIRE(config->pool.max >= 1 && config->pool.size <= config->pool.max);
    for (const struct cap_info *cap = cap_table; cap < cap_table + cap_count; cap++)
        REQUIRE(cap_get(&config->caps, cap) >= cap->least &&
                cap_get(&config->caps, cap) <= cap->most);
    const char *sections[] = {config->network, config->workspace, config->modules, config->tokens};
    for (size_t i = 0; i < COUNT_OF(sections); i++)
        REQUIRE(!sections[i] || fuzz_is_json(span_of(sections[i]), SCAN_ANY_BYTES));
    for (size_t i = 0; i < config->server_count; i++)
        check_server(&config->servers[i]);
    AUTO_BUF struct buf redacted = {0};
    config_redact(config, config_file, &redacted);
    config_free(config);
}

/* Whatever the layout, a member can be added and removed, and the others stay as they were. */
static void check_edits(void)
{
    struct error error;
    AUTO_DOCUMENT struct jsonc_document document = {0};
    AUTO_BUF struct buf before = {0}, after = {0};
    if (!document_read(&document, CONFIG_PATH, &error))
        return;
    REQUIRE(document_remove(&document, "", "approval", &error));
    REQUIRE(document_remove(&document, "mcpServers", "s", &error));
    scan_compact(buf_span(&document.json), &before);
    REQUIRE(document_add(&document, "approval.deny", NULL, SPAN("1"), &error));
    REQUIRE(jsonc_find(buf_span(&document.json), "approval.deny").data);
    REQUIRE(document_remove(&document, "", "approval", &error));
    scan_compact(buf_span(&document.json), &after);
    REQUIRE(span_equals(buf_span(&before), buf_span(&after)));
}

FUZZ_TARGET(input)
{
    static bool is_set_up;
    if (!is_set_up)
        is_set_up = clearenv() == 0 && setenv("HOME", "/nowhere", 1) == 0 &&
                    setenv("TOKEN", "a secret of some length", 1) == 0;
    config_file = fuzz_take(&input, '\f');
    other_file = input;

    struct error error = {0};
    check_and_free(config_load(CONFIG_PATH, &error), &error);
    check_and_free(config_from_json(config_file, "/", &error), &error);
    AUTO_IMPORT struct config_import import = {0};
    REQUIRE(document_read(&import.config, NULL, &error));
    if (import_config(CONFIG_PATH, "/nowhere/config.json", &import, &error))
        REQUIRE(fuzz_is_json(buf_span(&import.config.json), 0));
    check_edits();
}
