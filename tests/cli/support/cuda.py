"""Records programs that use the stand-in for CUDA, of tests/programs/cuda."""

import os
import shutil
from pathlib import Path

import pytest

from . import flames
from .recording import program

ROOT = Path(__file__).resolve().parents[3]
# The build's own CUPTI, and those that .ci/run installs. Each steps through its own layouts.
VERSIONS = ["own", "12.1", "12.9"]


def stand_in(version="own", faults="", **variables):
    library = program(f"cuda/{version}/libcupti-stand-in.so")
    return {"LD_LIBRARY_PATH": str(library.parent), "STAND_IN": faults, **variables}


def play(record, scene, *arguments, flags=(), **options):
    scenes = program("cuda/cuda_scenes")
    return record(scenes, scene, *arguments, flags=flags, variables=stand_in(**options))


def disassembler():
    found = shutil.which("nvdisasm", path=f"{ROOT}/.tools/cuda-12.9/bin:{os.environ['PATH']}")
    if not found:
        pytest.skip("no nvdisasm; .ci/run installs it")
    return Path(found)


def folded(recording, *flags):
    """Stacks, as tuples of frames, and their weights."""
    return flames.folded(recording.gpuscope, recording.path, *flags)


def weight_under(stacks, *frames):
    """Of the stacks that have all these frames, or ones that begin so."""
    return sum(
        weight
        for stack, weight in stacks.items()
        if all(any(frame.startswith(wanted) for frame in stack) for wanted in frames)
    )
