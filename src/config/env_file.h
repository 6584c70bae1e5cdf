/* The dotenv format of a server's `envFile`. */
#pragma once

#include "base/error.h"
#include "base/texts.h"

/* Sets each of the file's variables in `settings`. An error gives the line, but not its text. */
MUST_USE bool env_file_read(const char *path, struct texts *settings, struct error *error);
