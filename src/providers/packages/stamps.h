/* A stamp is a file's inode, size and ctime, kept to tell later whether it has changed. Blocks. */
#pragma once

#include "base/buf.h"

/* Records `folder/name`, or `folder` itself if `name` is NULL. Returns whether it exists. */
bool stamps_add(struct buf *stamps, const char *folder, const char *name);
/* Whether each file is still as it was, and each one that was missing still is. */
bool stamps_are_current(struct span stamps);
