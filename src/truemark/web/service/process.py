"""The gate in a process of its own, where it cannot keep the event loop from Python's one lock.

That process imports this module, so this module imports no server.
"""

import logging
import multiprocessing
import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import Any

from truemark.errors import InputError, NotMeasured, TruemarkError
from truemark.gate import Gate, GateSettings, Verdict

SPARE_THREADS = 4  # so that a few slow verdicts leave room for quick ones
THREADS_FOR_A_JUDGE = 64  # each waits for the judge's answer
SECONDS_BETWEEN_THREADS = 0.001
SECONDS_TO_EXIT = 5
TOO_DEEP = "The request is nested too deeply. Send flatter data."

log = logging.getLogger("truemark.web")

Job = Callable[..., Any]
"""A module's function, whose first argument is the gate."""


def threads_for(*, has_judge: bool) -> int:
    return (os.cpu_count() or 1) + SPARE_THREADS + (THREADS_FOR_A_JUDGE if has_judge else 0)


def do(gate: Gate, job: Job, *arguments: Any) -> Any:
    """Raises only errors that are safe to show: another's message may quote a user's text."""
    try:
        return job(gate, *arguments)
    except TruemarkError:
        raise
    except RecursionError:
        raise InputError(TOO_DEEP) from None
    except Exception as error:
        raise NotMeasured(f"The gate failed with {type(error).__name__}.") from None


class GateProcess:
    """Does jobs for up to `threads` threads at once. If the process dies, the next job starts another."""

    def __init__(self, settings: GateSettings) -> None:
        self.settings = settings
        self.threads = threads_for(has_judge=bool(settings.judges))
        self._starting = threading.Lock()
        self._is_closed = False
        self._start()

    def do(self, job: Job, *arguments: Any) -> Any:
        with self._starting:
            if not self._is_closed and not self._process.is_alive():
                log.warning(
                    "The gate's process ended with code %s; starting another.", self._process.exitcode
                )
                self._start()
            idle = self._idle
        pipe = idle.get()
        try:
            pipe.send((job, *arguments))
            result = pipe.recv()
        except RecursionError:  # while pickling, so nothing was sent
            raise InputError(TOO_DEEP) from None
        except (EOFError, OSError):
            raise NotMeasured("The gate's process ended. Another is being started.") from None
        finally:
            idle.put(pipe)
        if isinstance(result, TruemarkError):
            raise result
        return result

    def close(self) -> None:
        with self._starting:
            self._is_closed = True
        self._lifeline.close()
        self._process.join(SECONDS_TO_EXIT)
        self._process.kill()

    def _start(self) -> None:
        ours, theirs = zip(*(multiprocessing.Pipe() for _ in range(self.threads + 1)), strict=True)
        self._process = multiprocessing.get_context("spawn").Process(
            target=_work, args=(self.settings, *theirs)
        )
        self._process.start()
        self._lifeline, self._idle = ours[0], SimpleQueue[Connection]()
        for pipe in ours[1:]:
            self._idle.put(pipe)
        for pipe in theirs:
            pipe.close()


def _work(settings: GateSettings, lifeline: Connection, *pipes: Connection) -> None:
    """A stop signal may reach the whole group, while the server still has requests to finish."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    sys.setswitchinterval(SECONDS_BETWEEN_THREADS)
    gate = settings.build()
    for pipe in pipes:
        threading.Thread(target=_answer, args=(gate, pipe), daemon=True).start()
    with suppress(EOFError, OSError):
        lifeline.recv()


def _answer(gate: Gate, pipe: Connection) -> None:
    with suppress(EOFError, OSError), pipe:
        while True:
            try:
                pipe.send_bytes(do(gate, _pickled, *pipe.recv()))
            except TruemarkError as error:
                pipe.send(error)


def _pickled(gate: Gate, job: Job, *arguments: Any) -> bytes:
    """A result that cannot be sent is the job's fault, and must not end the thread."""
    return pickle.dumps(job(gate, *arguments))


def warm_up(gate: Gate) -> str | None:
    """Load the model and the words for dates, which no caller should have to wait for.

    Gives the cause if the model cannot be had.
    """
    context, response = "It is ready on 2 May, in 3 boxes.", "Its 3 boxes will be there by 2 May."
    return gate.assess("When is it ready?", context, response).analysis.unread


def check(
    gate: Gate, settings: GateSettings | None, answers: Sequence[dict[str, Any]]
) -> list[tuple[Verdict, dict[str, Any]]]:
    """Each answer's verdict, and the same as JSON data.

    An answer is the arguments of `Gate.assess`, and as `escalation` the `settings` that it changes.
    """
    groups: dict[tuple[Any, ...], dict[int, Any]] = {}
    for number, answer in enumerate(answers):
        group = groups.setdefault(tuple(answer.pop("escalation").items()), {})
        try:
            group[number] = gate.assess(**answer)
        except InputError as error:
            raise InputError(f"items.{number}: {error}" if len(answers) > 1 else str(error)) from None
    verdicts = {}
    for escalation, group in groups.items():
        asking = replace(settings, **dict(escalation)).build() if settings and escalation else gate
        for number, assessment in zip(group, asking.rescore(list(group.values())), strict=True):
            verdicts[number] = assessment.verdict
    return [(verdict, verdict.to_dict()) for _, verdict in sorted(verdicts.items())]
