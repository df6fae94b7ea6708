"""Showing how far a fit has come: a bar in a terminal or notebook, and elsewhere a plain line now and then."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from time import monotonic
from typing import TYPE_CHECKING

from itemfair.fitting.draws import Advance

if TYPE_CHECKING:
    from rich.console import Console

type Stage = Callable[[str, int | None], Advance]  # starts a named stage of so many steps

_FIRST_LINE, _LATER_LINES, _TICK = 10.0, 60.0, 0.5  # seconds


def progress(shown: bool) -> AbstractContextManager[Stage]:
    if not shown:
        return nullcontext(lambda title, total: lambda steps: None)
    from rich.console import Console

    console = Console(stderr=True)
    return _bar(console) if console.is_terminal or console.is_jupyter else _lines()


def time_left(title: str, done: int, total: int | None, seconds: float) -> str:
    """A line on a stage that has done so many of its steps in so many seconds."""
    if not total or not done:
        return f"itemfair: {title}..."
    if done >= total:
        return "itemfair: Checking the draws..."
    left = seconds * (total - done) / done
    needed = f"{left / 60:.0f} minutes" if left >= 90 else f"{max(left, 2):.0f} seconds"
    return f"itemfair: {title} is {done / total:.0%} done, and should need about {needed} more."


@contextmanager
def _bar(console: Console) -> Iterator[Stage]:
    from rich.progress import Progress

    with Progress(console=console, transient=True) as bar:

        def stage(title: str, total: int | None) -> Advance:
            for old in bar.task_ids:
                bar.remove_task(old)
            task = bar.add_task(title, total=total)
            return lambda steps: bar.advance(task, steps)

        yield stage


class _Lines:
    """The stage that is running, and when the next line on it is due."""

    def __init__(self) -> None:
        self.lock, self.started = threading.Lock(), monotonic()
        self.title, self.done, self.due = "", 0, self.started + _FIRST_LINE
        self.total: int | None = None

    def stage(self, title: str, total: int | None) -> Advance:
        with self.lock:
            self.title, self.total, self.done, self.started = title, total, 0, monotonic()
            self.due = min(self.due, self.started + _FIRST_LINE)
        return self.advance

    def advance(self, steps: int) -> None:
        with self.lock:
            self.done += steps

    def tell_if_due(self) -> None:
        with self.lock:
            if (now := monotonic()) >= self.due:
                print(time_left(self.title, self.done, self.total, now - self.started), file=sys.stderr, flush=True)
                has_no_estimate_yet = self.total and not self.done
                self.due = now + (_FIRST_LINE if has_no_estimate_yet else _LATER_LINES)


@contextmanager
def _lines() -> Iterator[Stage]:
    lines, over = _Lines(), threading.Event()

    def tick() -> None:
        while not over.wait(_TICK):
            lines.tell_if_due()

    thread = threading.Thread(target=tick, daemon=True)
    thread.start()
    try:
        yield lines.stage
    finally:
        over.set()
        thread.join()
