"""A local worker process: it runs pickled calls from its parent's pipe, one at a time, and dies with its parent."""

import os
import pickle
import sys
import traceback
from contextlib import suppress
from queue import SimpleQueue
from threading import Thread
from typing import IO

import cloudpickle


def send(pipe: IO[bytes], message: object) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


def serve() -> None:
    """Answer each call with a pickle of (whether it succeeded, its value or its exception)."""
    # The pipes move off the standard streams, so that a task which prints or reads cannot garble them.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    calls: SimpleQueue[bytes] = SimpleQueue()
    Thread(target=_listen, args=(requests, calls), daemon=True).start()
    while True:
        call = calls.get()
        try:
            reply = cloudpickle.dumps((True, pickle.loads(call)()))
        except Exception as error:
            error.add_note(f"In a worker process:\n{traceback.format_exc()}")
            reply = cloudpickle.dumps((False, error))
        sys.stdout.flush()
        send(replies, reply)


def _listen(requests: IO[bytes], calls: SimpleQueue[bytes]) -> None:
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            calls.put(pickle.load(requests))
    os._exit(0)  # the parent is gone, however it went, and nobody wants the result
