"""Runs programs, and measures them as whole processes."""

import json
import resource
import shlex
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any


class BenchError(Exception):
    """A program failed, or gave an answer that differs from its peer's."""


@dataclass(frozen=True)
class Job:
    command: Sequence[str]
    reset: Sequence[str] = ()  # runs before each timed run, and is not timed


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def failure(command: Sequence[str], status: int, output: str) -> BenchError:
    detail = " ".join(output.split())[-400:]
    return BenchError(f"{shlex.join(command)[:200]} ended with status {status}: {detail}")


def output_of(command: Sequence[str], data_limit: int | None = None) -> str:
    """The command's standard output. `data_limit` caps its heap and stacks, in bytes."""
    limit = None
    if data_limit is not None:
        limit = partial(resource.setrlimit, resource.RLIMIT_DATA, (data_limit, data_limit))
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", preexec_fn=limit
    )
    if done.returncode:
        raise failure(command, done.returncode, done.stdout + done.stderr)
    return done.stdout


def json_of(command: Sequence[str], data_limit: int | None = None) -> Any:
    # The SQL shells print nothing for an empty result.
    return json.loads(output_of(command, data_limit).strip() or "[]")


def seconds_of(job: Job) -> float:
    if job.reset:
        output_of(job.reset)
    start = time.perf_counter()
    done = subprocess.run(
        job.command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    )
    elapsed = time.perf_counter() - start
    if done.returncode:
        raise failure(job.command, done.returncode, done.stderr.decode(errors="replace"))
    return elapsed


def race(first: Job, second: Job, runs: int) -> tuple[float, float]:
    """Each job's median time. They take turns, so that a busy spell slows both."""
    times = [(seconds_of(first), seconds_of(second)) for _ in range(runs)]
    return statistics.median(t[0] for t in times), statistics.median(t[1] for t in times)


def peak_heap_bytes(command: Sequence[str]) -> int:
    """The most anonymous memory seen resident, sampled every 2 ms. Mapped files do not count."""
    peak = 0
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as child:
        while child.poll() is None:
            for line in Path(f"/proc/{child.pid}/status").read_text().splitlines():
                if line.startswith("RssAnon:"):
                    peak = max(peak, int(line.split()[1]) * 1024)
            time.sleep(0.002)
    if child.returncode:
        raise failure(command, child.returncode, "")
    return peak
