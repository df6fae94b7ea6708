"""Exit codes, and the command line as a report may quote it."""

import shlex
import sys
from pathlib import Path

DONE, BAD_INPUT, NOT_CONVERGED, INTERRUPTED = 0, 2, 3, 130


def command_line() -> str:
    """The command as typed, with each path cut to its last part, since reports are passed on."""
    words = []
    for word in sys.argv[1:]:
        option, equals, value = word.partition("=") if word.startswith("--") else ("", "", word)
        words.append(option + equals + (Path(value).name if Path(value).is_absolute() else value))
    return shlex.join(["itemfair", *words])
