"""Where `flame` hangs the weight of a trace. All files here are built from the formats' specs."""

import json
import random
import sqlite3
from collections import Counter
from contextlib import closing

import pytest
from support import rocprof_csv, rocprof_json
from support.flames import NO_LAUNCHER, NsysReference, around, folded, stacks_of
from support.nsys_export import GRAPH_EVENT, GRAPH_NODE, MARK, REPEATED_CALL, START_END, Export
from support.rocpd_files import Rocpd, Rpd
from support.runner import error_text, noted

REASON = "ROCPROFILER_PC_SAMPLING_INSTRUCTION_NOT_ISSUED_REASON_"


def span(category, name, start, end, tid=100, **args):
    place = {"pid": 100, "tid": tid}
    if category in ("kernel", "gpu_user_annotation"):
        place, args = {"pid": 0, "tid": 7}, {"device": 0, "stream": 7} | args
    return {
        "ph": "X",
        "cat": category,
        "name": name,
        "ts": start,
        "dur": end - start,
        "args": args,
    } | place


def launch(name, called, correlation, duration=1, tid=100):
    start = 1000 + 10 * correlation
    return [
        span("cuda_runtime", "cudaLaunchKernel", called, called + 1, tid, correlation=correlation),
        span("kernel", name, start, start + duration, correlation=correlation),
    ]


@pytest.fixture
def kineto(inputs):
    def write(*events):
        path = inputs / "trace.json"
        path.write_text(json.dumps({"traceEvents": events}))
        return path

    return write


def add_chains(path, chains):
    """Each runs from the leaf, as "symbol@module"."""
    with closing(sqlite3.connect(path)) as database:
        database.execute(
            "CREATE TABLE CUDA_CALLCHAINS (id, symbol, module, unresolved, stackDepth)"
        )
        for number, chain in chains.items():
            for depth, frame in enumerate(chain.split()):
                symbol, _, module = frame.partition("@")
                ids = [
                    database.execute("INSERT INTO StringIds(value) VALUES (?)", [text]).lastrowid
                    for text in (symbol, module or "/bin/app")
                ]
                row = (number, *ids, symbol.startswith("0x"), depth)
                database.execute("INSERT INTO CUDA_CALLCHAINS VALUES (?,?,?,?,?)", row)
        database.commit()
    return path


@pytest.mark.parametrize("api", ["cudaGraphLaunch", "hipGraphLaunch"])
def test_p17_one_launch_owns_many_kernels(gpuscope, kineto, api):
    kernels = [
        span("kernel", *k, correlation=9) for k in [("a", 20, 30), ("b", 30, 50), ("a", 50, 60)]
    ]
    trace = kineto(span("cuda_runtime", api, 10, 15, correlation=9), *kernels)
    assert folded(gpuscope, trace) == stacks_of(f"{api};a 20000, {api};b 20000")


def test_p18_work_without_a_launch_has_its_own_frame(gpuscope, kineto):
    trace = kineto(span("kernel", "a", 10, 15, correlation=1))
    assert folded(gpuscope, trace) == {(NO_LAUNCHER, "a"): 5000}
    assert "nsys profile --sample" in error_text(gpuscope.error("flame", trace, "--weight", "cpu"))
    assert "--pc-sampling-method" in error_text(gpuscope.error("flame", trace, "--weight", "stall"))


def test_ranges_drawn_on_a_stream_own_its_work(gpuscope, kineto):
    kernels = [
        span("kernel", name, at, at + 5, correlation=at) for name, at in [("a", 10), ("b", 50)]
    ]
    trace = kineto(span("gpu_user_annotation", "step", 10, 40), *kernels)
    assert folded(gpuscope, trace) == {(NO_LAUNCHER, "step", "a"): 5000, (NO_LAUNCHER, "b"): 5000}


def test_python_frames_ranges_and_operators_interleave(gpuscope, kineto):
    trace = kineto(
        span("python_function", "main", 0, 100),
        span("python_function", "__enter__", 5, 12),
        span("user_annotation", "step", 10, 80),
        span("python_function", "<built-in method apply at 0x7f3c>", 20, 60),
        span("cpu_op", "Custom", 20, 60),
        span("python_function", "forward", 25, 55),
        span("cpu_op", "aten::mm", 30, 40),
        *launch("gemm", 32, 1),
        *launch("fill", 70, 2),
        *launch("late", 90, 3),
        *launch("other", 33, 4, tid=101),
    )
    inner = "main;step;<built-in method apply>;Custom;forward;aten::mm;cudaLaunchKernel"
    own = (
        f"{inner};gemm 1000, main;step;cudaLaunchKernel;fill 1000, main;cudaLaunchKernel;late 1000"
    )
    assert folded(gpuscope, trace) == stacks_of(own + ", cudaLaunchKernel;other 1000")
    assert folded(gpuscope, trace, "--any-thread") == stacks_of(own + f", {inner};other 1000")
    grouped = folded(gpuscope, trace, "--group-by", "thread", "--include", "other")
    assert grouped == stacks_of("[process 100];[thread 101];cudaLaunchKernel;other 1000")


def test_operators_of_2021_carry_their_python_stacks(gpuscope, kineto):
    stack = {"Call stack": "net.py(9): forward;run.py(3): main"}
    deeper = {"Call stack": "hook.py(1): hook;" + stack["Call stack"]}
    operators = [("linear", 0, 50, stack), ("mm", 5, 40, stack), ("add", 10, 30, deeper)]
    trace = kineto(*(span("cpu_op", *op[:3], **op[3]) for op in operators), *launch("k", 12, 1))
    assert folded(gpuscope, trace) == stacks_of(
        "run.py(3): main;net.py(9): forward;linear;mm;hook.py(1): hook;add;cudaLaunchKernel;k 1000"
    )


@pytest.mark.parametrize("first_reference", [0, 1])
@pytest.mark.parametrize("on_repeats", [False, True])
def test_call_chains_lead_to_the_api_call(gpuscope, write, inputs, first_reference, on_repeats):
    for name, pid in [("a.sqlite", 100), ("b.sqlite", 200)]:
        export = Export()
        export.nvtx("step", 0, 100, pid=pid)
        for number in (1, 2):
            chain, at = {"callchainId": first_reference + number - 1}, 10 * number
            if on_repeats:
                export.call(
                    "cudaLaunchKernel",
                    at - 1,
                    at + 6,
                    number,
                    eventClass=REPEATED_CALL,
                    pid=pid,
                    **chain,
                )
            export.call(
                "cudaLaunchKernel_v7000",
                at,
                at + 5,
                number,
                pid=pid,
                **({} if on_repeats else chain),
            )
            export.kernel(f"k{number}", 100 * number, 100 * number + 7, correlation=number, pid=pid)
        chains = {
            1: f"0x1@/x/libcupti.so cudaLaunchKernel solve{pid} main",
            2: "0x1@/x/libcupti.so 0x2@/x/libcuda.so.1 0x3@/x/libblas.so 0x4@/x/libblas.so main",
        }
        trace = add_chains(write(export, name), chains)
    expected = (
        "step;main;solve200;cudaLaunchKernel;k1 7, step;main;[libblas.so];cudaLaunchKernel;k2 "
    )
    gpuscope.data("stats", trace)
    assert [part.name for part in gpuscope.cache_parts()] == ["events.part"]
    assert folded(gpuscope, trace) == stacks_of(expected + "7")
    assert folded(gpuscope, inputs) == stacks_of(
        expected + "14, step;main;solve100;cudaLaunchKernel;k1 7"
    )
    assert gpuscope.row("sql", trace, "SELECT count(*) AS n FROM sample_frames")["n"] == 0
    for path, row in [(trace, "kernel:1"), (inputs, "kernel:1@1")]:
        assert gpuscope.row("inspect", path, row)["callchain"][2]["symbol"] == "solve200"


def test_stacks_of_rocm_calls(gpuscope, inputs):
    rocpd, rpd = Rocpd(), Rpd()
    frames = {
        "frame#0": "hipLaunchKernel @ hip.cpp:1",
        "frame#1": "solve @ a.cpp:3",
        "frame#2": "main @ a.cpp:9",
    }
    rocpd.call("hipLaunchKernel", 10, 15, link=1, call_stack=json.dumps(frames))
    rocpd.kernel("k", 20, 27, 1)
    call = rpd.call("hipLaunchKernel", 10, 15)
    rpd.op("KernelExecution", 20, 27, call, "k")
    for depth, place in enumerate(["hip() at /x/libamdhip64.so", "solve at /app", "main at /app"]):
        rpd.add(
            "stackframe",
            api_ptr_id=call,
            depth=depth,
            name_id=rpd.string(f"#{depth} 0x10 in {place}"),
        )
    for trace in (rocpd.write(inputs / "a.db"), rpd.write(inputs / "a.rpd")):
        ((stack, weight),) = folded(gpuscope, trace).items()
        assert (stack[:3], len(stack), weight) == (("main", "solve", "hipLaunchKernel"), 4, 7)


def test_graphs_hang_under_their_capture(gpuscope, write):
    export = Export()
    for name, start, end in [
        ("capture", 0, 50),
        ("layer", 5, 20),
        ("build", 60, 70),
        ("replay", 100, 150),
    ]:
        export.nvtx(name, start, end)
    export.on_host(GRAPH_EVENT, 2, 2, eventClass=95, graphId=1)
    export.on_host(GRAPH_EVENT, 61, 61, eventClass=95, graphId=2, originalGraphId=1)
    export.call("cudaLaunchKernel", 9, 12, 1, callchainId=1)
    nodes = [
        (10, 1, None),
        (30, 2, None),
        (62, 11, 1),
        (63, 21, 11),
        (64, 22, 2),
        (65, 23, 99),
        (66, 24, 25),
        (67, 25, 24),
    ]
    for time, node, original in nodes:
        export.on_host(GRAPH_NODE, time, time, graphNodeId=node, originalGraphNodeId=original)
    export.call("cudaGraphLaunch", 110, 115, 2)
    for name, node in [("a", 21), ("b", 22), ("lost", 23), ("loop", 24)]:
        export.kernel(name, 10 * node, 10 * node + 5, correlation=2, graphNodeId=node)
    export.kernel("foreign", 300, 305, pid=200, correlation=2, graphNodeId=21)
    export.call("cudaGraphLaunch", 120, 125, 3)
    export.graph(400, 409, graph=2, correlation=3)
    trace = add_chains(write(export), {1: "cudaLaunchKernel main"})
    assert folded(gpuscope, trace) == stacks_of(
        "capture;layer;main;cudaGraphLaunch;a 5, capture;cudaGraphLaunch;b 5,"
        "replay;cudaGraphLaunch;lost 5, replay;cudaGraphLaunch;loop 5,"
        f"capture;cudaGraphLaunch;graph:2 9, {NO_LAUNCHER};foreign 5"
    )
    by_launch = folded(gpuscope, trace, "--graphs", "launch", "--process", 100)
    assert {stack[:2] for stack in by_launch} == {("replay", "cudaGraphLaunch")}


def test_random_overlapping_ranges_equal_the_reference(gpuscope, write):
    generator, export = random.Random(4), Export()
    times = iter(generator.sample(range(0, 400_000, 4), 12_000))
    for _ in range(600):
        start, length = next(times), generator.choice([40, 400, 20_000]) * generator.randint(1, 9)
        export.nvtx(
            generator.choice("abcd"),
            start,
            start + length + 2,
            START_END,
            tid=generator.randint(1, 3),
        )
        export.nvtx("mark", next(times), None, MARK)
    for called in list(times)[:9000]:
        name, tid = generator.choice("xy"), generator.randint(1, 3)
        export.launch(name, called, called + 50, called + generator.randint(51, 99), tid=tid)
    trace = write(export, shuffle=1)
    expected = NsysReference(trace).kernels()
    assert (
        folded(gpuscope, trace, "--threads", 1)
        == folded(gpuscope, trace, "--threads", 5)
        == expected
    )


def test_cpu_time_goes_to_the_innermost_frame_at_each_moment(gpuscope, kineto):
    generator, events, spans = random.Random(5), [], {1: [], 2: []}
    categories = ["python_function", "user_annotation", "cpu_op", "cuda_runtime"]
    for start in generator.sample(range(1, 500), 120):
        sort, tid, end = (
            generator.randrange(4),
            generator.randint(1, 2),
            start + generator.randint(1, 25),
        )
        name = "proc"[sort] + generator.choice("12")
        events.append(span(categories[sort], name, start, end, tid, correlation=start))
        spans[tid].append((start, end, sort, name))
    trace = kineto(*events)
    for flags, moments, needed in [
        ([], range(600), ""),
        (["--from", "@100us", "--to", "@300us"], range(100, 300), ""),
        (["--nvtx", "r1"], range(600), "r1"),
    ]:
        stacks = (around(each, time, time + 1) for each in spans.values() for time in moments)
        busy = (s for s in stacks if any(n[0] != "r" for n in s) and (not needed or needed in s))
        expected = {stack: 1000 * count for stack, count in Counter(busy).items()}
        assert folded(gpuscope, trace, "--weight", "cpu", *flags) == expected


def test_both_turns_samples_into_time(gpuscope, write):
    export = Export()
    export.nvtx("step", 0, 2500)
    export.launch("k", 10, 100, 140)
    for time in (1000, 2000, 3000, 9000):
        export.sample(time, ["spin", "main"])
    trace = write(export)
    assert folded(gpuscope, trace, "--weight", "cpu") == stacks_of("step;main;spin 2, main;spin 2")
    assert folded(gpuscope, trace, "--weight", "cpu", "--nvtx", "step") == stacks_of(
        "step;main;spin 2"
    )
    window = ("--from", "@2000", "--to", "@9000")
    assert folded(gpuscope, trace, "--weight", "cpu", *window) == stacks_of(
        "step;main;spin 1, main;spin 1"
    )
    answer = gpuscope.envelope("flame", trace, "--weight", "both")
    assert [answer["data"][key] for key in ("unit", "gpu_ns", "cpu_ns")] == [
        "nanoseconds",
        40,
        4000,
    ]
    assert noted(answer["quality"], "sample-time-estimated") == 4
    assert folded(gpuscope, trace, "--weight", "both", "--cpu-from", "events") == stacks_of(
        "step;cudaLaunchKernel 1, step;cudaLaunchKernel;k 40"
    )
    del export.tables["COMPOSITE_EVENTS"]
    error = gpuscope.error(
        "flame", trace, "--weight", "cpu", "--diff", write(export, "base.sqlite")
    )
    assert error["code"] == "flame.units-differ"


def test_endless_nesting_is_cut_and_said(gpuscope, write):
    export = Export()
    for depth in range(1100):
        export.nvtx("r", depth, 5000 - depth)
    export.launch("k", 2000, 3000, 3007)
    answer = gpuscope.envelope("flame", write(export))
    assert (answer["data"]["total"], noted(answer["quality"], "stack-too-deep")) == (7, 76)


# Time, dispatch, instruction, whether the wave issued, and the reason.
PC_SAMPLES = [(101, 1, 0, 0, "WAITCNT"), (102, 1, 0, 0, "WAITCNT"), (103, 1, 1, 1, "OTHER_WAIT")]
PC_SAMPLES += [
    (104, 2, 1, 0, "ALU_DEPENDENCY"),
    (105, 2, -1, 0, "WAITCNT"),
    (106, 3, 1, 0, "WAITCNT"),
]
INSTRUCTIONS, COMMENTS = ["s_waitcnt", "v_add", ""], ["a.cpp:7", "", "unrecognized code object"]
STALLS = (
    "{0};a.cpp:7;s_waitcnt;WAITCNT 2, {1};v_add;ALU_DEPENDENCY 1,"
    "{1};[unknown instruction];WAITCNT 1, [unknown kernel];v_add;WAITCNT 1"
)


def write_sampled_csv(folder):
    columns = "Sample_Timestamp Dispatch_Id Correlation_Id Instruction Instruction_Comment"
    columns += " Wave_Issued_Instruction Stall_Reason"
    samples = [
        dict(
            zip(
                columns.split(),
                (time, dispatch, 9, INSTRUCTIONS[at], COMMENTS[at], issued, REASON + why),
                strict=True,
            )
        )
        for time, dispatch, at, issued, why in PC_SAMPLES
    ]
    kernels = [
        rocprof_csv.kernel("ab"[n - 1], 98 + n, 200, 9, Dispatch_Id=n, Stream_Id=n) for n in (1, 2)
    ]
    calls = [rocprof_csv.call("hipGraphLaunch", 10, 20, 9)]
    return rocprof_csv.write_run(
        folder, "7_", pc_sampling_stochastic=samples, kernel_trace=kernels, hip_api_trace=calls
    )


def write_sampled_json(folder):
    kernels = [rocprof_json.kernel(98 + n, 200, 9, kernel=n) for n in (1, 2)]
    samples = []
    for number, kernel in enumerate(kernels, 1):
        kernel["dispatch_info"]["dispatch_id"] = number
    for time, dispatch, at, issued, why in PC_SAMPLES:
        record = {"timestamp": time, "dispatch_id": dispatch, "corr_id": {"internal": 9}}
        record |= {"wave_issued": issued, "snapshot": {"stall_reason": REASON + why}}
        samples.append({"record": record, "inst_index": at})
    calls = [rocprof_json.record("hipGraphLaunch", 10, 20, 9)]
    process = rocprof_json.process(
        name="a", pc_sample_stochastic=samples, kernel_dispatch=kernels, hip_api=calls
    )
    process["kernel_symbols"].append({"kernel_id": 2, "formatted_kernel_name": "b"})
    process["strings"] |= {
        "pc_sample_instructions": INSTRUCTIONS[:2],
        "pc_sample_comments": COMMENTS[:2],
    }
    (folder / "7_results.json").write_text(json.dumps({"rocprofiler-sdk-tool": [process]}))
    return folder / "7_results.json"


def test_stalls_hang_under_their_dispatch(gpuscope, inputs):
    def stalls(path, *flags):
        return folded(gpuscope, path, "--weight", "stall", *flags)

    write_sampled_csv(inputs)
    launched = stacks_of(STALLS.format("hipGraphLaunch;a", "hipGraphLaunch;b"))
    named = stacks_of(STALLS.format(f"{NO_LAUNCHER};a", f"{NO_LAUNCHER};b"))
    assert stalls(inputs) == launched
    assert stalls(inputs / "7_kernel_trace.csv") == named
    assert stalls(inputs / "7_pc_sampling_stochastic.csv") == named
    assert {stack[1] for stack in stalls(inputs, "--stream", 2)} == {"b"}
    assert sum(stalls(inputs, "--from", "@102", "--to", "@105").values()) == 2
    assert stalls(write_sampled_json(inputs)) == launched
    assert stalls(inputs) == launched


def test_damaged_samples_are_counted(gpuscope, inputs):
    table = write_sampled_csv(inputs) / "7_pc_sampling_stochastic.csv"
    table.write_text(table.read_text().replace("\n101,", "\nx,").replace("\n102,", "\n"))
    answer = gpuscope.envelope("flame", table)
    assert (answer["data"]["total"], noted(answer["quality"], "malformed-records")) == (3, 2)
    assert gpuscope.error("flame", table, "--strict")["code"] == "input.damaged"


def test_numbered_ranges_can_be_merged(gpuscope, write_json):
    events = []
    for step in (9, 10):
        at = step * 100
        events += [
            span("user_annotation", f"ProfilerStep#{step}", at, at + 50),
            span("user_annotation", "layer3", at + 1, at + 40),
            span("cuda_runtime", "cudaLaunchKernel", at + 2, at + 4, correlation=step),
            span("kernel", "gemm_64", at + 5, at + 5 + step, correlation=step),
        ]
    path = write_json(*events)
    assert len(folded(gpuscope, path)) == 2
    merged = stacks_of("ProfilerStep#N;layer3;cudaLaunchKernel;gemm_64 19000")
    assert folded(gpuscope, path, "--merge-numbered") == merged
