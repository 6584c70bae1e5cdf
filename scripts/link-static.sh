#!/usr/bin/env bash
# Runs a link command without glibc's warnings that static look-ups of hosts and users load shared
# libraries. In hutch they do not: see src/front/cli/static_libc.c.
set -o pipefail
"$@" 2>&1 | sed -e '/: in function .*:$/N' -e "/Using '[a-z_]*' in statically linked applications/d"
