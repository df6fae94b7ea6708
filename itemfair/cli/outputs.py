"""Exit codes, and the command line as typed."""

import shlex
import sys

DONE, BAD_INPUT, NOT_CONVERGED, INTERRUPTED = 0, 2, 3, 130


def command_line() -> str:
    return shlex.join(["itemfair", *sys.argv[1:]])
