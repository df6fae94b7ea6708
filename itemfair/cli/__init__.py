"""The `itemfair` command. Each module holds one thin command, and imports the library only when it runs."""

import io
import signal
import sys
import warnings
from collections.abc import Sequence
from threading import current_thread, main_thread
from typing import Any

from cyclopts import App, CycloptsError

import itemfair
from itemfair.cli.audit import audit
from itemfair.cli.batch import batch
from itemfair.cli.demo import demo
from itemfair.cli.dif import dif
from itemfair.cli.explain import explain
from itemfair.cli.items import items
from itemfair.cli.outputs import BAD_INPUT, INTERRUPTED
from itemfair.errors import ConvergenceWarning, InputError, SamplingWarning

app = App(
    name="itemfair",
    version=itemfair.__version__,
    help="Which test items are unfair to a group, what makes items hard, and whether an AI scorer adds bias.\n\n"
    "Exit codes: 0 done, 2 bad input, 3 a fit did not converge, 130 interrupted.",
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)
for command in (demo, items, dif, explain, audit, batch):
    app.command(command)


def _interrupt(*_: object) -> None:
    raise KeyboardInterrupt


def _show_trouble_plainly() -> None:
    """Print a run's trouble at once, without the file and line that Python adds to a warning."""
    usual = warnings.showwarning

    def show(message: Warning | str, category: type[Warning], *place: Any, **more: Any) -> None:
        if issubclass(category, SamplingWarning):
            print(f"itemfair: {message}", file=sys.stderr, flush=True)
        else:
            usual(message, category, *place, **more)

    warnings.simplefilter("always", SamplingWarning)
    warnings.showwarning = show


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit code."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name that the terminal cannot show must not cost the run
    # A scheduler's request to stop is treated as Ctrl-C, which clears drafts away.
    before = signal.signal(signal.SIGTERM, _interrupt) if current_thread() is main_thread() else None
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # every command prints the verdict itself
            _show_trouble_plainly()
            return int(app(arguments, exit_on_error=False) or 0)
    except CycloptsError:
        return BAD_INPUT
    except (InputError, OSError) as error:
        print(f"itemfair: {error}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        print("itemfair: interrupted, so the results are not complete.", file=sys.stderr)
        return INTERRUPTED
    finally:
        if before is not None:
            signal.signal(signal.SIGTERM, before)
