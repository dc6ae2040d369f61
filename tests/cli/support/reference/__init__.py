"""A naive second implementation of the timeline verbs, written from their documented meaning.

It shares nothing with the engine. A reader for one format fills a `Trace`; `check` then runs a
command line through both the program and the reference, and compares the answers.
"""

from .check import check
from .nsys import read_nsys

__all__ = ["check", "read_nsys"]
