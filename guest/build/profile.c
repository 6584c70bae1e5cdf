/*
 * Learns which blocks of the boot heap a usual run writes to, and writes the table of
 * src/worker/layout.h. It boots the engine with each block on pages of its own, makes those
 * read-only, and notes the faults of a sample run.
 */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "base/file.h"
#include "worker/arena.h"
#include "worker/engine.h"
#include "worker/layout.h"
#include "worker/port.h"

#define MAX_PAGES 65536

static const char start_message[] =
    "{\"timeoutMs\":60000,\"cloneValue\":true,\"maxLogLines\":10,\"maxLogChars\":1000,"
    "\"namespaces\":[{\"ident\":\"hutch\",\"module\":true},"
    "{\"ident\":\"shop\",\"tools\":[[0,8,\"list\"],[1,4,\"find\"]]}]}";
static const char schema[] =
    "{\"type\":\"object\",\"properties\":{\"page\":{\"type\":\"integer\"}}}";
/* Blocks are laid out in the order of their first use, so what most programs do comes first. */
static const char sample[] =
    "const items = await shop.list({ page: 1 });\n"
    "const names = items.filter((item) => item.name !== '').map((item) => item.name);\n"
    "const [total] = await Promise.all([items.reduce((sum, item) => sum + item.price, 0)]);\n"
    "for (const [key, value] of Object.entries(items[0])) console.log(`${key}:`, value);\n"
    "await shop.find({ page: 1 });\n"
    "return { total: Math.round(total), names: [...new Set(names)].sort().join(', ') };";
static const char answer[] = "[{\"name\":\"tea\",\"price\":2.5},{\"name\":\"jam\",\"price\":4}]";

struct block {
    char *start;
    size_t size, offset;
    bool is_busy;
};

static char *pages;
static size_t page_size, page_count, block_count, bytes_laid_out;
static struct block blocks[MAX_PAGES];
static struct block *block_of_page[MAX_PAGES];

static _Noreturn void fail(const char *why)
{
    fprintf(stderr, "cannot profile the boot heap: %s\n", why);
    exit(1);
}

static void *place_alone(size_t size)
{
    struct block *block = &blocks[block_count++];
    *block = (struct block){pages + page_count * page_size, size};
    for (size_t covered = 0; covered < ARENA_BLOCK_OFFSET + size; covered += page_size) {
        block_of_page[page_count++] = block;
        if (page_count == MAX_PAGES)
            fail("it has too many blocks");
    }
    return block->start + ARENA_BLOCK_OFFSET;
}

/* In place of src/worker/layout.c's. */
void layout_begin(void)
{
    page_size = (size_t)getpagesize();
    pages = mmap(NULL, MAX_PAGES * page_size, PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages == MAP_FAILED)
        fail("out of memory");
    arena_place_with(place_alone);
}

static void on_write(int signal, siginfo_t *info, void *context)
{
    (void)signal;
    (void)context;
    size_t page = ((uintptr_t)info->si_addr - (uintptr_t)pages) / page_size;
    if (page >= page_count || block_of_page[page]->is_busy)
        __builtin_trap();
    struct block *block = block_of_page[page];
    block->is_busy = true;
    block->offset = bytes_laid_out;
    bytes_laid_out += block->size;
    mprotect(block->start, ARENA_BLOCK_OFFSET + block->size, PROT_READ | PROT_WRITE);
}

static void watch_writes(void)
{
    struct sigaction action = {.sa_sigaction = on_write, .sa_flags = SA_SIGINFO};
    if (sigaction(SIGSEGV, &action, NULL) != 0 ||
        mprotect(pages, page_count * page_size, PROT_READ) != 0)
        fail("its pages cannot be watched");
}

/* Returns the supervisor's end. All that either side says fits in the socket's buffer. */
static int open_channel(void)
{
    int ends[2];
    bool is_open = socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0;
    int ours = is_open ? fcntl(ends[1], F_DUPFD, WORKER_FD + 1) : -1;
    if (ours < 0 || dup2(ends[0], WORKER_FD) < 0)
        fail("there is no channel");
    return ours;
}

static void put_frame(int channel, struct frame frame)
{
    struct frame_header header = frame_header_of(&frame);
    if (!file_write_fd(channel, (struct span){(const char *)&header, sizeof header}) ||
        !file_write_fd(channel, frame.value.json) || !file_write_fd(channel, frame.value.bytes))
        fail("the channel is broken");
}

static void run_sample(void)
{
    int channel = open_channel();
    put_frame(channel,
              (struct frame){FRAME_START, .value = {span_of(start_message), span_of(sample)}});
    put_frame(channel, (struct frame){FRAME_SETTLE, .id = 1, .value.json = span_of(answer)});
    put_frame(channel, (struct frame){FRAME_REPLY, .value.bytes = span_of(schema)});
    put_frame(channel, (struct frame){FRAME_SETTLE, .id = 2, .value.json = span_of(answer)});
    for (int turn = 0; turn < 3; turn++)
        engine_handle_next_frame();
    if (!port_has_returned())
        fail("the sample program gave no value");
}

static void print_table(FILE *out)
{
    fputs("#include \"worker/layout.h\"\n\nconst struct busy_block busy_blocks[] = {\n", out);
    for (size_t i = 0; i < block_count; i++)
        if (blocks[i].is_busy)
            fprintf(out, "    {%zu, %zu, %zu},\n", i, blocks[i].size, blocks[i].offset);
    fprintf(out, "    {UINT32_MAX, 0, 0},\n};\nconst size_t busy_bytes = %zu;\n", bytes_laid_out);
}

int main(int argc, char **argv)
{
    struct error error;
    if (argc != 2)
        fail("give the file to write");
    /* The engine takes its share of the stack from this limit, and so needs one. */
    setrlimit(RLIMIT_STACK, &(struct rlimit){4 * MIB, 4 * MIB});
    if (!engine_boot(FLAVOR_PLAIN, &error))
        fail(error.message);
    watch_writes();
    run_sample();

    FILE *out = fopen(argv[1], "w");
    if (out)
        print_table(out);
    if (!out || fclose(out) != 0)
        fail(strerror(errno));
    return 0;
}
