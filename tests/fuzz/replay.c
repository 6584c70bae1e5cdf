/*
 * Runs a fuzz target without libFuzzer: on each file of its corpus, and then on mutations of them
 * that are the same every time. Usage: fuzz_NAME CORPUS-FOLDER MUTATIONS
 */
#include <glob.h>
#include <signal.h>

#include "base/file.h"
#include "fuzz.h"

#define MAX_FILE_BYTES MIB
#define MAX_EDITS 4
#define MAX_PIECE_BYTES 24

static struct span trying;

/* xorshift64*, from a fixed seed. */
static size_t random_below(size_t bound)
{
    static uint64_t state = 1;
    state ^= state >> 12;
    state ^= state << 25;
    state ^= state >> 27;
    return (size_t)(state * 0x2545F4914F6CDD1DU >> 32) % bound;
}

static void show_input(int signal_number)
{
    static const char heading[] = "the input was:\n";
    if (write(STDERR_FILENO, heading, sizeof heading - 1) < 0 ||
        write(STDERR_FILENO, trying.data, trying.size) < 0)
        _exit(signal_number);
}

/* The copy has no byte to spare, so that a sanitizer sees any read past its end. */
static void try_input(struct span input)
{
    AUTO_FREE uint8_t *copy = malloc(input.size + !input.size);
    REQUIRE(copy);
    memcpy(copy, input.data, input.size);
    trying = input;
    LLVMFuzzerTestOneInput(copy, input.size);
}

static struct span random_piece(struct span whole)
{
    struct span piece = span_after(whole, random_below(whole.size + 1));
    size_t most = random_below(2) ? 0 : random_below(MAX_PIECE_BYTES);
    piece.size = piece.size < most ? piece.size : most;
    return piece;
}

/* Replaces a piece of `input` with a random byte, or with a piece of `donor`. */
static void mutate(struct buf *input, struct span donor)
{
    struct span old = buf_span(input), removed = random_piece(old);
    struct buf changed = {0};
    buf_append(&changed, span_between(old.data, removed.data));
    if (random_below(4))
        buf_append(&changed, random_piece(donor));
    else
        buf_append_char(&changed, (char)random_below(256));
    buf_append(&changed, span_between(removed.data + removed.size, old.data + old.size));
    buf_free(input);
    *input = changed;
}

static void try_mutation(const struct buf *corpus, size_t count)
{
    AUTO_BUF struct buf input = {0};
    buf_append(&input, buf_span(&corpus[random_below(count)]));
    for (size_t edits = 1 + random_below(MAX_EDITS); edits; edits--)
        mutate(&input, buf_span(&corpus[random_below(count)]));
    try_input(buf_span(&input));
}

int main(int argc, char **argv)
{
    glob_t files;
    struct error error;
    REQUIRE(argc == 3 && chdir(argv[1]) == 0 && glob("*", 0, NULL, &files) == 0);
    signal(SIGABRT, show_input);

    AUTO_FREE struct buf *corpus = calloc(files.gl_pathc, sizeof *corpus);
    REQUIRE(corpus);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        FILE *file = fopen(files.gl_pathv[i], "re");
        REQUIRE(file && file_read_fd(fileno(file), MAX_FILE_BYTES, &corpus[i], &error));
        fclose(file);
        try_input(buf_span(&corpus[i]));
    }
    for (long left = strtol(argv[2], NULL, 10); left > 0; left--)
        try_mutation(corpus, files.gl_pathc);

    for (size_t i = 0; i < files.gl_pathc; i++)
        buf_free(&corpus[i]);
    globfree(&files);
    return 0;
}
