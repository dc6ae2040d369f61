"""CPU samples, stacks and their names. The program spends CPU time by its own clock, so shares
hold on a loaded machine."""

import ctypes
import platform
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from support.recording import program

SOURCES = Path(__file__).parent.parent / "programs" / "cpu"
MS = 1_000_000


def line_of(remark):
    lines = (SOURCES / "busy.c").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if remark in line)


def sample(record, sampler, *command, flags=(), **options):
    flags = ["--sampler", sampler, "-f", "1000", *flags]
    run = record(*command, flags=flags, **options)
    if "Cannot sample with perf events" in run.stderr:
        pytest.skip("perf events are refused here")
    return run.succeeded()


def stacks(run, table="cpu_sample", weight="duration_ns"):
    """Totals by stack, which is a text such as ";main;heavy;spin;"."""
    frames = "sample_frames" if table == "cpu_sample" else "frames"
    names = {}
    for stack, name in run.sql(f"SELECT stack_id, name FROM {frames} ORDER BY 1, depth DESC"):
        names[stack] = f"{names.get(stack, ';')}{name or '?'};"
    totals = Counter()
    for stack, total in run.sql(f"SELECT stack_id, sum({weight}) FROM {table} GROUP BY 1"):
        totals[names.get(stack, ";")] += total
    return totals


def within(totals, pattern):
    return sum(total for stack, total in totals.items() if re.search(pattern, stack))


def about(milliseconds):
    return pytest.approx(milliseconds * MS, rel=0.3, abs=15 * MS)


def needs(*tools):
    for tool in tools:
        if not shutil.which(tool):
            pytest.skip(f"{tool} is not installed")


def copy_of_busy(record):
    for name in ("libbusy-alpha.so", "libbusy-beta.so"):
        shutil.copy(program(name), record.folder)
    return Path(shutil.copy(program("busy"), record.folder))


@pytest.fixture(params=["perf", "timer"])
def sampler(request):
    return request.param


def test_a_split_of_three_to_one_is_reported(record_as_anyone, sampler):
    run = sample(record_as_anyone, sampler, program("busy"), "split")

    folded = run.gpuscope.run("flame", run.path, "--weight", "cpu", "--to", "folded").text
    drawn = Counter()
    for line in folded.splitlines():
        stack, _, weight = line.rpartition(" ")
        drawn[stack] += int(weight)
    heavy = within(drawn, "^_start;.*;main;split;heavy;spin")
    light = within(drawn, r"^_start;.*;main;split;nested::light\(int\);spin")
    assert 100 * heavy / (heavy + light) == pytest.approx(75, abs=5)
    assert heavy + light == about(400)

    rows = run.rows("metrics", "--type", "cpu-sampling", "--group-by", "stack")
    total = run.sql("SELECT sum(duration_ns) FROM cpu_sample")[0][0]
    assert sum(row["time_ns"] for row in rows if "heavy@busy" in row["stack_frames"]) == heavy
    assert rows[0]["percentage"] == pytest.approx(100 * rows[0]["time_ns"] / total)


def test_threads_forks_and_execs_are_sampled(record, sampler):
    totals = stacks(sample(record, sampler, program("busy"), "family"))

    for function in ("in_thread", "main;family;.*in_child", "main;after_exec"):
        assert within(totals, f";{function};spin;") == about(100), function


def test_stacks_pass_through_libc_and_are_marked_where_cut(record, sampler):
    totals = stacks(sample(record, sampler, program("busy"), "sort", "deep"))
    assert within(totals, "^;_start;.*;main;sort;qsort.*;compare;spin;") == about(60)
    assert within(totals, r"^;\[Max depth\];(descend;){100,199}in_child;") == about(100)

    run = sample(record, sampler, program("busy"), "deep", flags=["--stack-bytes", "65000"])
    assert within(stacks(run), "^;_start;.*;main;deep;(descend;){201,}in_child;") == about(100)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="--instrument needs x86-64")
def test_stacks_pass_through_instrumented_functions(record, sampler):
    run = sample(record, sampler, program("busy"), "sort", flags=["--instrument", "^(sort|spin)$"])

    assert run.counts("nvtx") == {"sort": 1, "spin": 1}
    assert within(stacks(run), "^;_start;.*;main;sort;qsort.*;compare;spin;") == about(60)


def test_unloaded_libraries_keep_their_names_and_so_do_deleted_ones(record, sampler):
    busy = copy_of_busy(record)
    run = sample(record, sampler, busy, "plugins")
    for path in (busy, *record.folder.glob("libbusy-*")):
        path.unlink()

    totals = stacks(run)
    for name in ("alpha", "beta"):
        assert within(totals, f";main;plugins;.*;in_{name};in_child;") == about(100), name


def test_lines_and_inlined_functions_are_shown(record):
    run = sample(record, "auto", program("busy"), "after-exec")

    row = run.rows("metrics", "--type", "cpu-sampling", "--group-by", "line")[0]
    assert row["key"] == f"busy.c:{line_of('the hot line')}"
    assert re.fullmatch("/.*/tests/programs/cpu/busy.c", row["source_file"])
    chain = run.rows("inspect", row["sample_row_id"])[0]["callchain"]
    assert [(f["symbol"], f["source_line"], f.get("inlined")) for f in chain[:2]] == [
        ("inlined_loop", line_of("the hot line"), True),
        ("spin", line_of("the inlined call"), None),
    ]
    assert run.sql(
        "SELECT DISTINCT source_file, source_line, inlined FROM sample_frames"
        " WHERE name = 'inlined_loop'"
    ) == [("busy.c", line_of("the hot line"), 1)]


def test_names_and_lines_agree_with_binutils(record):
    needs("addr2line")
    run = sample(record, "auto", program("busy"), "sort", "launches", "plugin-launches", "pages")

    ours = {}
    for table in ("frames", "sample_frames"):
        places = {}
        for stack, address, name, line in run.sql(
            f"SELECT stack_id, address, name, source_line FROM {table}"
            " WHERE module = 'busy' AND source_line ORDER BY stack_id, depth"
        ):
            places.setdefault((stack, address), {})[name, line] = None
        ours |= {address: list(found) for (_, address), found in places.items()}
    assert len(ours) > 10
    for address, found in ours.items():
        command = ["addr2line", "-fi", "-e", program("busy"), hex(address)]
        output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        expected = re.findall(r"^(\w+).*\n.*:(\d+)", output, re.MULTILINE)
        assert found == [(name, int(line)) for name, line in expected], hex(address)


def hottest_line(record, busy):
    run = sample(record, "auto", busy, "after-exec")
    return run.rows("metrics", "--type", "cpu-sampling", "--group-by", "line")[0]["key"]


def test_a_separate_debug_file_is_used_if_it_is_the_right_one(record):
    needs("objcopy")
    busy = copy_of_busy(record)
    debug = record.folder / "busy.debug"
    subprocess.run(["objcopy", "--only-keep-debug", busy, debug], check=True)
    subprocess.run(["objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", busy], check=True)
    assert hottest_line(record, busy) == f"busy.c:{line_of('the hot line')}"

    subprocess.run(["objcopy", "--only-keep-debug", program("scripted"), debug], check=True)
    assert hottest_line(record, busy) == "<unresolved>@busy"


def test_clang_needs_no_address_ranges_section(record):
    needs("clang")
    busy, root = record.folder / "busy", SOURCES.parents[2]
    flags = ["-O2", "-g", "-D_GNU_SOURCE", f"-I{root}/capture", f"-I{root}/src", "-pthread"]
    sources = [SOURCES / "busy_signals.c", SOURCES / "busy.c"]
    subprocess.run(["clang", *flags, *sources, "-o", busy, "-ldl"], check=True)

    assert hottest_line(record, busy) == f"busy.c:{line_of('the hot line')}"


def test_a_file_that_was_replaced_lends_no_names(record, sampler):
    busy = copy_of_busy(record)
    other = Path(shutil.copy(program("scripted"), record.folder))
    # The launcher is stopped while the program runs and is replaced.
    script = f"kill -STOP $PPID; {busy} after-exec; mv {other} {busy}; kill -CONT $PPID"
    run = sample(record, sampler, "sh", "-c", script)

    assert run.sql("SELECT DISTINCT name FROM sample_frames WHERE module = 'busy'") == [(None,)]
    assert str(busy) in run.quality()["symbols-missing"]["message"]


def test_samples_that_find_no_room_are_counted(record):
    busy = program("busy")
    script = f"kill -STOP $PPID; {busy} split; kill -CONT $PPID"
    run = sample(record, "perf", "sh", "-c", script)

    taken = run.sql("SELECT count(*) FROM cpu_sample")[0][0]
    assert taken < 350
    assert (taken + run.quality()["samples-lost"]["count"]) * MS == about(400)


def test_the_program_sees_its_signals_unchanged(record, sampler):
    plain = subprocess.run([program("busy"), "signals"], capture_output=True, text=True, check=True)
    run = sample(record, sampler, program("busy"), "signals")

    assert run.stdout == plain.stdout
    totals = stacks(run)
    for function in ("while_blocked", "while_replaced", "raise;.*in_handler"):
        assert within(totals, f";main;use_signals;.*{function};spin;") == about(40), function


def test_time_in_the_kernel_is_sampled_or_said_to_be_missing(record_as_anyone, sampler):
    run = sample(record_as_anyone, sampler, program("busy"), "kernel")

    if "may not sample inside the kernel" in run.stderr:
        assert sampler == "perf"
    else:
        assert within(stacks(run), ";main;in_kernel;") == about(200)


def test_wall_clock_samples_add_up_and_cut_no_sleep_short(record_as_anyone, sampler):
    run = sample(record_as_anyone, sampler, program("busy"), "waits", flags=["--sample", "wall"])

    *sleeps, elapsed = run.stdout.split()
    assert sleeps == ["slept", "slept"]
    totals = stacks(run)
    if "waits-without-stack" not in run.quality("metrics", "--type", "cpu-sampling"):
        assert within(totals, "^;_start;.*;main;waits;with_frame_pointer;nap;") == about(800)
    assert within(totals, ";main;waits;nested::light") == about(100)
    assert totals.total() == about(int(elapsed) / MS)


def test_only_the_capture_range_is_sampled(record, sampler):
    run = sample(record, sampler, program("busy"), "range", flags=["--capture-range", "api"])

    totals = stacks(run)
    assert within(totals, ";nested::light") == about(30)
    assert within(totals, ";in_child;") == 0


def test_ranks_that_are_left_out_have_no_samples(record, sampler):
    busy = program("busy")
    script = f"PMI_RANK=0 {busy} sort; PMI_RANK=1 {busy} after-exec"
    totals = stacks(sample(record, sampler, "sh", "-c", script, flags=["--ranks", "1"]))

    assert within(totals, ";after_exec;") == about(100)
    assert within(totals, ";sort;") == 0


def test_switches_give_time_on_a_cpu_and_off_it(record_as_anyone):
    flags = ["--sample", "none", "--trace", "sched"]
    run = record_as_anyone(program("busy"), "short-naps", flags=flags).succeeded()
    if "switches-unrecorded" in run.quality():
        pytest.skip("perf events are refused here")

    rows = run.rows("metrics", "--type", "cpu-sched", "--group-by", "state")
    blocked = next(row for row in rows if row["state_name"] == "Blocked")
    assert blocked["ctx_switches"] >= 20
    assert blocked["off_cpu_ns"] >= 100 * MS
    assert sum(row["on_cpu_ns"] for row in rows) >= 100 * MS
    assert run.sql("SELECT count(*) FROM cpu_sample") == [(0,)]


def test_without_perf_events_timers_and_totals_take_over(record):
    wrapper = [program("without_perf")]
    run = record(program("busy"), "split", flags=["--trace", "sched"], wrapper=wrapper).succeeded()

    assert within(stacks(run), ";main;split;heavy;") == about(300)
    assert "switches-unrecorded" in run.quality()
    [(on_cpu,)] = run.sql(
        "SELECT sum(counter_value * duration_ns / 100) FROM counter WHERE name = 'Thread on CPU'"
    )
    assert 200 * MS < on_cpu < 450 * MS

    refused = record("true", flags=["--sampler", "perf"], wrapper=wrapper)
    assert refused.status != 0
    assert "--sampler timer" in refused.stderr


def test_counters_are_read_or_said_to_be_missing(record_as_anyone):
    flags = ["--sample", "none", "--cpu-counters", "page-faults,instructions"]
    run = record_as_anyone(program("busy"), "pages", flags=flags).succeeded()
    if "page-faults was not recorded" in run.stderr:
        pytest.skip("perf events are refused here")

    amount = "sum(counter_value * duration_ns / 1e9)"
    totals = dict(run.sql(f"SELECT name, {amount} FROM counter GROUP BY 1"))
    assert 5000 <= totals["Page faults"] < 7000
    assert ("CPU instructions" in totals) != ("instructions was not recorded" in run.stderr)


def test_launch_stacks_are_named_and_stored_once(record_as_anyone):
    run = record_as_anyone(program("busy"), "launches", flags=["--sample", "none"]).succeeded()

    totals = stacks(run, "runtime", "1")
    assert within(totals, "^;_start;.*;main;launches;launch;$") == 100
    assert within(totals, "^;_start;.*;main;launches;(in_fork;)+launch;$") == 1
    assert within(totals, r"^;\[Max depth\];(descend;){200,}launch;$") == 1
    assert run.sql("SELECT count(DISTINCT stack_id) FROM runtime") == [(3,)]


def test_launch_stacks_tell_apart_libraries_at_one_address(record):
    run = record(program("busy"), "plugin-launches", flags=["--sample", "none"]).succeeded()

    totals = stacks(run, "runtime", "1")
    for name in ("alpha", "beta"):
        assert within(totals, f"^;_start;.*;main;plugin_launches;.*;in_{name};launch;$") == 1


@pytest.mark.skipif(
    not hasattr(ctypes.CDLL(None), "_dl_find_object"), reason="unwinding takes a lock in this glibc"
)
def test_a_child_forked_beside_the_dynamic_linker_gets_its_stack(record, sampler):
    run = sample(record, sampler, program("busy"), "fork-in-loader")

    assert within(stacks(run, "runtime", "1"), ";main;fork_in_loader;(in_fork;)+launch;$") == 1


def test_taking_stacks_leaves_the_programs_descriptors_alone(record):
    run = record(program("busy"), "descriptors", flags=["--sample", "none"]).succeeded()

    assert run.stdout == "0 0\n"
    assert within(stacks(run, "runtime", "1"), ";main;reuse_descriptors;") == 2


@pytest.mark.parametrize(
    "flags",
    [
        ["--sample", "gpu"],
        ["--sampler", "ptrace"],
        ["--frequency", "0"],
        ["--stack-bytes", "70000"],
        ["--cpu-counters", "cycles,flops"],
    ],
)
def test_a_bad_flag_stops_before_the_program_runs(record, flags):
    run = record("echo", "ran", flags=flags)

    assert (run.status, run.stdout) == (2, "")
    assert flags[0] in run.stderr
