/* The reader of git's config files. The input is a file, and then a value that is written into one.
 */
#include "providers/workspace/git_config.h"

#include "fuzz.h"

static void note(void *transcript, const char *key, const char *value)
{
    REQUIRE(*key && strspn(key, "abcdefghijklmnopqrstuvwxyz0123456789-.") == strlen(key));
    buf_printf(transcript, "%s=%s;", key, value);
}

FUZZ_TARGET(input)
{
    AUTO_BUF struct buf any = {0}, file = {0}, found = {0}, expected = {0};
    REQUIRE(git_config_parse(input, note, &any));

    input.size = strnlen(input.data, input.size);
    buf_append_text(&file, "[Core \"a]b\"] hooksPath = \"");
    for (size_t i = 0; i < input.size; i++) {
        char byte = input.data[i];
        buf_printf(&file, strchr("\"\\\n", byte) ? "\\%c" : "%c", byte == '\n' ? 'n' : byte);
    }
    buf_append_text(&file, "\" # comment\r\n");
    buf_printf(&expected, "core.hookspath=%.*s;", SPAN_ARGS(input));
    REQUIRE(git_config_parse(buf_span(&file), note, &found));
    REQUIRE(span_equals(buf_span(&found), buf_span(&expected)));
}
