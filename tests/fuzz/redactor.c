/* The redactor. The input's first line is a secret, and the rest is text that may hold it. */
#include "base/redactor.h"

#include "fuzz.h"

#define MARK_LETTERS "[]redact"

FUZZ_TARGET(input)
{
    struct span secret = fuzz_take(&input, '\n');
    if (secret.size < 4 || secret.size > 256 || memchr(secret.data, '\0', secret.size))
        return;
    struct redactor redactor = {0};
    redactor_add(&redactor, secret);

    AUTO_BUF struct buf whole = {0}, pieces = {0}, held = {0}, json = {0};
    redact_text(&redactor, input, &whole);
    bool may_overlap_mark =
        strchr(MARK_LETTERS, secret.data[0]) || strchr(MARK_LETTERS, secret.data[secret.size - 1]);
    REQUIRE(may_overlap_mark || !memmem(buf_text(&whole), whole.size, secret.data, secret.size));

    size_t step = 1 + span_hash(input) % 8;
    for (struct span rest = input; rest.size; rest = span_after(rest, step))
        redact_piece(&redactor, &held,
                     (struct span){rest.data, rest.size < step ? rest.size : step}, &pieces);
    redact_text(&redactor, buf_span(&held), &pieces);
    REQUIRE(span_equals(buf_span(&whole), buf_span(&pieces)));

    if (fuzz_is_json(input, 0))
        REQUIRE(fuzz_is_json(redact_json(&redactor, input, &json), 0));
    redactor_free(&redactor);
}
