"""A stand-in for rocprofv3. It parses its arguments as that does, writes what a run would have
left, and becomes the program. STAND_IN_LOG gets the arguments; STAND_IN_COPIES names real files."""

import argparse
import json
import os
import shutil
import sys
import time
from pathlib import Path

SWITCHES = "kernel-trace hip-runtime-trace memory-copy-trace memory-allocation-trace hsa-trace"
VALUES = "kernel-include-regex collection-period-unit output-directory"
LISTS = "pmc kernel-iteration-range collection-period"
LATER_SWITCHES = "att pc-sampling-beta-enabled spm-beta-enabled selected-regions"
LATER_VALUES = (
    "att-target-cu att-simd-select att-shader-engine-mask pc-sampling-method pc-sampling-unit "
    "pc-sampling-interval spm-sample-interval spm-sample-interval-unit"
)


def parse(words):
    is_old = "STAND_IN_OLD" in os.environ
    parser = argparse.ArgumentParser("rocprofv3", allow_abbrev=False)
    for name in f"{SWITCHES} {'' if is_old else LATER_SWITCHES}".split():
        parser.add_argument(f"--{name}", action="store_true")
    for name in f"{VALUES} {'' if is_old else LATER_VALUES}".split():
        parser.add_argument(f"--{name}")
    for name in f"{LISTS} {'' if is_old else 'spm'}".split():
        parser.add_argument(f"--{name}", nargs="+")
    parser.add_argument(
        "--output-format", nargs="+", choices=["csv", "json"] + ([] if is_old else ["rocpd"])
    )
    return parser.parse_args(words)


def write_database(path):
    """One launch, STAND_IN_DELAY nanoseconds from now, when this process has become the program."""
    from .rocpd_files import Rocpd  # It is slow to import, and few tests need it.

    later = time.clock_gettime_ns(time.CLOCK_BOOTTIME) + int(os.environ["STAND_IN_DELAY"])
    run = Rocpd(os.getpid())
    run.call("hipLaunchKernel", later, later + 1000, 1)
    run.kernel("gemm", later + 2000, later + 9000, 1)
    run.write(path)


def main():
    cut = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    arguments, command = parse(sys.argv[1:cut]), sys.argv[cut + 1 :]
    Path(os.environ["STAND_IN_LOG"]).write_text(
        json.dumps({name: value for name, value in vars(arguments).items() if value})
    )
    folder = Path(arguments.output_directory) / "host"
    folder.mkdir(parents=True)
    if "STAND_IN_COPIES" in os.environ:
        for path in filter(None, os.environ["STAND_IN_COPIES"].split(":")):
            if Path(path).is_dir():
                shutil.copytree(path, folder.parent / Path(path).name)
            else:
                shutil.copyfile(path, folder / Path(path).name)
    if "STAND_IN_DELAY" in os.environ:
        write_database(folder / f"{os.getpid()}_results.db")
    os.execvp(command[0], command)
