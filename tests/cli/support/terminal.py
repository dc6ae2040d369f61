"""Runs the program on a pseudo-terminal."""

import fcntl
import os
import pty
import re
import select
import struct
import termios
import tty
import unicodedata

from .runner import HANG_SECONDS

COLOUR = re.compile(r"\x1b\[[0-9;]*m")


def on_terminal(gpuscope, *arguments, columns=100):
    """The outcome of a run whose stdout is a terminal of that width."""
    ours, theirs = pty.openpty()
    tty.setraw(theirs)
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", 50, columns, 0, 0))
    gpuscope.environment["TERM"] = "xterm"
    process = gpuscope.start(*arguments, stdout=theirs)
    os.close(theirs)
    screen = b""
    try:
        while select.select([ours], [], [], HANG_SECONDS)[0] and (chunk := os.read(ours, 65536)):
            screen += chunk
    except OSError:
        pass  # Linux ends a terminal's output with EIO.
    finally:
        os.close(ours)
    outcome = gpuscope.finish(process)
    outcome.stdout = screen
    return outcome


def visible_lines(outcome):
    return COLOUR.sub("", outcome.text).splitlines()


def display_width(line):
    printed = (letter for letter in line if not unicodedata.combining(letter))
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in printed)
