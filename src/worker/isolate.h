/* The layers that only some kernels allow. Each is tried, and none is needed. */
#pragma once

/* For each layer: 0 if it is in force, else the errno with which the kernel refused it. */
struct isolation {
    int namespaces; /* user, mount, network, IPC and UTS */
    int empty_root;
    int landlock;
};

/* Needs no_new_privs. The caller must drop the capabilities that a new user namespace grants. */
void isolate(struct isolation *isolation);
