"""The launcher stands between the program and its shell or pipes, and neither should notice."""

import fcntl
import os
import pty
import signal
import subprocess
import sys
import termios

import pytest
from support.recording import program

SUSPENDS_ITSELF = "import os, signal; os.kill(os.getpid(), signal.SIGTSTP); print('resumed')"
TAKES_THE_TERMINAL = """
import os, signal
os.setpgrp()
os.tcsetpgrp(0, os.getpid())
os.kill(os.getpid(), signal.SIGSTOP)
print('resumed' if os.tcgetpgrp(0) == os.getpid() else 'in the background')
"""
TIDIES_FIRST = """
import os, signal, sys, time
def suspend(*_):
    time.sleep(0.1)
    open('tidied', 'w')
    signal.signal(signal.SIGTSTP, signal.SIG_DFL)
    os.kill(os.getpid(), signal.SIGTSTP)
    os._exit(4)
signal.signal(signal.SIGTSTP, suspend)
print(flush=True)
time.sleep(60)
"""
# What a shell does: the job gets the terminal, and is continued once it has stopped.
SHELL = """
import os, signal, subprocess, sys
def take_terminal():
    os.setpgrp()
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)
    os.tcsetpgrp(0, os.getpid())
job = subprocess.Popen(sys.argv[1:], preexec_fn=take_terminal)
print(signal.Signals(os.WSTOPSIG(os.waitpid(job.pid, os.WUNTRACED)[1])).name, flush=True)
signal.signal(signal.SIGTTOU, signal.SIG_IGN)
os.tcsetpgrp(0, job.pid)
os.killpg(job.pid, signal.SIGCONT)
sys.exit(job.wait())
"""


@pytest.mark.parametrize("script", [SUSPENDS_ITSELF, TAKES_THE_TERMINAL], ids=["plain", "shell"])
def test_a_program_that_suspends_itself_gives_the_shell_back(record, script):
    keyboard, terminal = pty.openpty()
    run = record(
        *(sys.executable, "-c", script),
        wrapper=(sys.executable, "-c", SHELL),
        stdin=terminal,
        start_new_session=True,
        preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
    )
    os.close(keyboard)
    os.close(terminal)
    assert run.succeeded().stdout == "SIGTSTP\nresumed\n"


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_the_job_stops_only_once_the_program_has(record, send):
    process = record.start(sys.executable, "-c", TIDIES_FIRST, preexec_fn=os.setpgrp)
    process.stdout.readline()
    send(process.pid, signal.SIGTSTP)
    assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1])
    was_tidy = (record.folder / "tidied").exists()
    send(process.pid, signal.SIGCONT)
    assert record.finish(process).status == 4 and was_tidy


def test_a_program_may_decline_to_stop(record):
    steps = [f"catch={signal.SIGTSTP:d}", "pid", "await=1", "say=on"]
    process = record.start(program("scripted"), *steps, preexec_fn=os.setpgrp)
    process.stdout.readline()
    os.killpg(process.pid, signal.SIGTSTP)
    assert record.finish(process).succeeded().stdout == "on\n"


def test_a_pipe_closes_when_the_program_closes_it(record):
    ready, told = os.pipe()
    script = f"import os; os.close(1); os.close({told}); input()"
    process = record.start(sys.executable, "-c", script, stdin=subprocess.PIPE, pass_fds=[told])
    os.close(told)
    assert process.stdout.read() == os.read(ready, 1) == b""
    os.close(ready)
    record.finish(process, b"\n").succeeded()


@pytest.mark.parametrize("closed", [(2,), (0, 1, 2)])
def test_messages_for_a_closed_stream_reach_no_file(record, closed):
    def close():
        for descriptor in closed:
            os.close(descriptor)

    script = 'kill -USR2 $PPID; test ! -e /proc/$$/fd/2 && exec "$0" push=open sleep=300'
    flags = ["--capture-range", "signal"]
    run = record("sh", "-c", script, program("scripted"), flags=flags, preexec_fn=close)
    assert run.counts("nvtx") == {"open": 1}


def test_folded_stacks_go_into_a_pipe(record):
    reading, writing = os.pipe()
    busy = "i=0; while [ $i -lt 30000 ]; do i=$((i+1)); done"
    flags = ["--folded", f"/dev/fd/{writing}"]
    process = record.start("sh", "-c", busy, flags=flags, pass_fds=[writing])
    os.close(writing)
    with open(reading) as stacks:
        total = sum(int(line.rpartition(" ")[2]) for line in stacks)
    run = record.finish(process).succeeded()
    assert total == run.gpuscope.data("flame", run.path)["total"] > 0
