"""`python -m hutch` is the `hutch` command."""

import os
import sys

from ._rpc import find_program

program = find_program()
os.execvp(program, [program, *sys.argv[1:]])
