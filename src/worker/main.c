/* hutch-worker: the zygote that the pool starts, or the probe that `hutch doctor` runs. */
#include <stdio.h>
#include <string.h>

#include "worker/probe.h"
#include "worker/zygote.h"

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "probe") == 0)
        return probe_main();
    bool keeps_image = argc == 3 && strcmp(argv[2], WORKER_KEEP_IMAGE) == 0;
    for (enum flavor flavor = 0; argc == 2 + keeps_image && flavor < FLAVOR_COUNT; flavor++)
        if (strcmp(argv[1], flavor_name(flavor)) == 0)
            return zygote_main(flavor, keeps_image);
    fputs("hutch-worker is started by hutch. Try `hutch --help`.\n", stderr);
    return 2;
}

/* The real abort signals itself, which the filter would report as a forbidden system call. */
_Noreturn void __wrap_abort(void);

_Noreturn void __wrap_abort(void)
{
    __builtin_trap();
}
