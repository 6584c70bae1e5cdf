/* The files that are built into the program. cmake/Pages.cmake says which, and writes the table. */
#pragma once

#include <stddef.h>

struct embedded_page {
    const char *path; /* "/index.html" */
    const char *type;
    const char *tag; /* of its content, for ETag */
    const char *data;
    size_t size;
};

/* Ends with a NULL path. */
extern const struct embedded_page embedded_pages[];
