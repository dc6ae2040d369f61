"""`record --instrument`, on programs that count their own calls."""

import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from support.flames import folded
from support.recording import program
from support.runner import REPOSITORY

UNSAMPLED = ("--sample", "none")
TIMED = ("--instrument", "^timed", *UNSAMPLED)
SLACK_NS = 500
GUESSED = "instrumented-ends-guessed"


def own_counts(output):
    counts = Counter()
    for name, count in re.findall(r"^calls (.*) (\d+)$", output, re.MULTILINE):
        counts[name] += int(count)
    return counts


def results(output):
    return [line for line in output.splitlines() if not line.startswith("calls ")]


def remarks(run):
    return {code for code in run.quality() if code.startswith(("instrument", "unpatched"))}


def assert_nested(run):
    ends = {}
    for thread, start, end in run.sql("SELECT tid, start_ns, end_ns FROM nvtx ORDER BY 2, 3 DESC"):
        open_ends = ends.setdefault(thread, [])
        while open_ends and open_ends[-1] <= start:
            open_ends.pop()
        assert not open_ends or end <= open_ends[-1]
        open_ends.append(end)


def record_exactly(record, *command, flags=TIMED):
    """The program must print what it does unrecorded, and every call must be found."""
    plain = subprocess.run(command, capture_output=True, text=True, check=True)
    run = record(*command, flags=flags).succeeded()
    assert results(run.stdout) == results(plain.stdout)
    assert run.counts("nvtx") == own_counts(run.stdout) != {}
    return run


@pytest.mark.parametrize(
    ("name", "scenario"),
    [
        *(("calls", s) for s in ("threads", "deep", "tail-calls", "values", "backtrace")),
        *(("flow", s) for s in ("longjmp", "signals", "thread-ends", "fork")),
    ],
)
def test_calls_are_exact_and_the_program_is_unchanged(record, name, scenario):
    run = record_exactly(record, program(f"instrumented_{name}"), scenario)
    assert not remarks(run)
    if scenario != "deep":
        assert_nested(run)


def test_counts_agree_with_uftrace(record, tmp_path):
    if not shutil.which("uftrace"):
        pytest.skip("uftrace is not installed")
    command, data = (program("instrumented_calls"), "threads"), ("-d", tmp_path / "data")
    patched = ("--no-libcall", "--no-event", "-P", "^timed")
    subprocess.run(
        ["uftrace", "record", *data, *patched, *command], check=True, capture_output=True
    )
    report = subprocess.check_output(["uftrace", "report", *data, "-f", "call"], text=True)
    theirs = {name: int(count) for count, name in re.findall(r"(\d+) +(timed\w+)", report)}
    ours = record(*command, flags=("--instrument", "^timed_(tree|leaf)$")).succeeded()
    assert "timed_tree" in theirs  # it cannot patch every prologue
    assert theirs.items() <= ours.counts("nvtx").items()


def test_libraries_are_patched_before_their_constructors_and_when_reloaded(record_as_anyone):
    run = record_exactly(record_as_anyone, program("instrumented_calls"), "libraries")
    assert run.counts("nvtx") == {"timed_open": 3, "timed_in_plugin": 9, "timed_in_library": 7}


def test_a_range_lasts_as_long_as_its_call(record):
    run = record_exactly(record, program("instrumented_calls"), "nested")
    durations = dict(run.sql("SELECT name, duration_ns FROM nvtx"))
    assert durations["timed_nap"] >= 20_000_000
    assert durations["timed_outer"] >= durations["timed_nap"] + durations["timed_spin"]
    assert {row["name"] for row in run.rows("stats", "--type", "nvtx")} == set(durations)


def test_a_range_holds_the_instant_at_which_its_function_read_the_clock(record):
    run = record(program("instrumented_calls"), "clock", flags=TIMED).succeeded()
    ranges = run.sql("SELECT start_ns, end_ns FROM nvtx WHERE name = 'timed_clock' ORDER BY 1")
    for (start, end), instant in zip(ranges, results(run.stdout), strict=True):
        assert start - SLACK_NS <= int(instant) <= end + SLACK_NS


@pytest.mark.parametrize("sampler", ["auto", "timer"])
def test_samples_unwind_through_instrumented_calls(record_as_anyone, sampler):
    flags = ("--instrument", "^timed", "--sampler", sampler)
    run = record_exactly(record_as_anyone, program("instrumented_calls"), "nested", flags=flags)
    stacks = {";".join(stack): ns for stack, ns in folded(run.gpuscope, run.path).items()}
    spinning = {stack: ns for stack, ns in stacks.items() if stack.endswith(";timed_spin")}
    whole = r"timed_outer;timed_spin;_start;.*;main;run_nested;timed_outer;timed_spin"
    unwound = sum(ns for stack, ns in spinning.items() if re.fullmatch(whole, stack))
    assert unwound > 0.8 * sum(spinning.values())


def test_launch_stacks_are_as_without_instrumentation(record):
    def stacks(*flags):
        run = record(program("busy"), "launches", flags=(*UNSAMPLED, *flags)).succeeded()
        frames = "SELECT f.depth, f.name FROM runtime r JOIN frames f USING (stack_id)"
        return Counter(run.sql(f"{frames} WHERE f.name != 'descend' AND f.depth < 20")), run

    program("instrumented_calls")
    (plain, _), (timed, run) = stacks(), stacks("--instrument", "^(main|launch|launches|in_fork)$")
    assert timed == plain and run.counts("nvtx")["launch"] == 102


def test_a_function_can_choose_what_is_captured(record):
    flags = (*TIMED, "--capture-range", "range:timed_nap")
    run = record(program("instrumented_calls"), "nested", flags=flags).succeeded()
    assert run.counts("nvtx") == {"timed_outer": 1, "timed_nap": 1}


def test_a_long_jump_ends_the_calls_that_it_leaves(record):
    run = record_exactly(record, program("instrumented_flow"), "longjmp")
    assert run.sql("SELECT DISTINCT depth FROM nvtx WHERE name = 'timed_leaf'") == [(0,)]


def test_a_handler_may_jump_out_of_a_hook(record):
    flags = (*TIMED, "--instrument", "^interrupted$")
    run = record(program("instrumented_flow"), "signal-jumps", flags=flags).succeeded()
    counts = run.counts("nvtx")
    assert counts.pop("interrupted") and counts == own_counts(run.stdout)
    assert run.sql("SELECT depth FROM nvtx WHERE name = 'timed_leaf'") == [(10,)]


@pytest.mark.parametrize("scenario", ["coroutines", "vfork"])
def test_calls_that_are_left_unseen_are_counted_and_remarked(record, scenario):
    run = record_exactly(record, program("instrumented_flow"), scenario)
    assert remarks(run) == {GUESSED}


def test_a_killed_program_leaves_its_open_call_unfinished(record):
    run = record(program("instrumented_calls"), "killed", flags=TIMED)
    assert run.status == 137
    assert run.counts("nvtx") == {"timed_in_library": 1, "timed_fatal": 1, "timed_leaf": 1}
    timed = {row["name"] for row in run.rows("stats", "--type", "nvtx") if row["total_ns"]}
    assert "timed_fatal" not in timed


def test_hard_prologues_are_moved_or_named(record):
    flags = (*TIMED, "--instrument", "^refused_")
    run = record_exactly(record, program("instrumented_prologues"), flags=flags)
    quality = run.quality()
    named = {
        code: set(re.findall(r"refused_\w+", quality[code]["message"])) for code in remarks(run)
    }
    assert named == {
        "unpatched-too-short": {"refused_short"},
        "unpatched-jumped-into": {"refused_loop", "refused_entered"},
        "unpatched-unmovable": {"refused_unmovable"},
    }
    assert all(name in run.stderr for names in named.values() for name in names)


LLVM_UNWINDER = Path("/usr/lib/x86_64-linux-gnu/libunwind.so.1")


@pytest.mark.parametrize("unwinder", ["shared", "private", "llvm"])
def test_exceptions_pass(record, unwinder):
    program("instrumented_calls")
    if not shutil.which("g++") or (unwinder == "llvm" and not LLVM_UNWINDER.exists()):
        pytest.skip("g++ or LLVM's libunwind is not installed")
    source = REPOSITORY / "tests/programs/instrumented/exceptions.cpp"
    binary = record.folder / "exceptions"
    options = {
        "shared": ["-no-pie"],
        "private": ["-static-libgcc", "-static-libstdc++"],
        "llvm": ["-Wl,--no-as-needed", LLVM_UNWINDER],
    }[unwinder]
    subprocess.run(["g++", "-O2", "-pthread", "-o", binary, source, *options], check=True)
    arguments = ["exit-a-thread"] if unwinder == "shared" else []
    flags = ("--instrument", "^timed::(clean|pass|rethrow|survive|fail<int>)$")
    run = record_exactly(record, binary, *arguments, flags=flags)
    assert not remarks(run)
    assert run.sql("SELECT DISTINCT depth FROM nvtx WHERE name LIKE '%survive%'") == [(0,)]


def test_everything_can_be_instrumented_at_once(record):
    command = (program("instrumented_flow"), "thread-ends")
    flags = ("--instrument", ".", "-o", "all.gsrec", "--force")
    for _ in range(2):
        run = record(*command, flags=flags).succeeded()
    counts = run.counts("nvtx")
    assert own_counts(run.stdout).items() <= counts.items() and counts["puts"] == 4
    assert "main.unpatched.txt" in run.quality()["unpatched-indirect"]["message"]
    assert "unpatched-indirect\tmemcpy in libc" in (run.path / "main.unpatched.txt").read_text()


def test_a_pattern_that_matches_nothing_is_remarked(record):
    flags = (*TIMED, "--instrument", "no_such_function")
    run = record(program("instrumented_calls"), "backtrace", flags=flags).succeeded()
    message = run.quality()["instrument-no-match"]["message"]
    assert "'no_such_function'" in message and "timed" not in message


def test_a_bad_pattern_is_refused_before_the_program_runs(gpuscope, tmp_path):
    flags = ("-o", tmp_path / "run.gsrec", "--instrument", "*gemm")
    outcome = gpuscope.run("record", *flags, "--", "touch", tmp_path / "ran")
    assert outcome.status == 2 and b"*gemm" in outcome.stdout + outcome.stderr
    assert not (tmp_path / "ran").exists()
