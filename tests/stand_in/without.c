/*
 * Runs a command as on a system that lacks some features, as a container runtime's filter would.
 * Usage: without [namespaces] [landlock] [seccomp] [close_range] [openat2] [sendmsg]
 * [sendmsg-kills] -- COMMAND...
 */
#include <errno.h>
#include <seccomp.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

static int remove_feature(scmp_filter_ctx filter, const char *feature)
{
    if (strcmp(feature, "namespaces") == 0)
        return seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(unshare), 0);
    if (strcmp(feature, "landlock") == 0)
        return seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(landlock_create_ruleset),
                                0);
    if (strcmp(feature, "close_range") == 0)
        return seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(close_range), 0);
    if (strcmp(feature, "openat2") == 0)
        return seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(openat2), 0);
    if (strcmp(feature, "sendmsg") == 0)
        return seccomp_rule_add(filter, SCMP_ACT_ERRNO(ETOOMANYREFS), SCMP_SYS(sendmsg), 0);
    if (strcmp(feature, "sendmsg-kills") == 0)
        return seccomp_rule_add(filter, SCMP_ACT_KILL_PROCESS, SCMP_SYS(sendmsg), 0);
    if (strcmp(feature, "seccomp") == 0)
        return seccomp_rule_add(filter, SCMP_ACT_ERRNO(EINVAL), SCMP_SYS(prctl), 1,
                                SCMP_A0(SCMP_CMP_EQ, PR_SET_SECCOMP));
    return -1;
}

int main(int argc, char **argv)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    int word = 1;
    for (; word < argc && strcmp(argv[word], "--") != 0; word++)
        if (remove_feature(filter, argv[word]) != 0)
            return 125;
    if (word + 1 < argc && seccomp_load(filter) == 0)
        execv(argv[word + 1], argv + word + 1);
    perror("without");
    return 125;
}
