"""`flame` on the public traces."""

import csv
from collections import Counter

import pytest
from support.flames import NsysReference, folded, kineto_gpu_stacks
from support.public_data import NSYS, NSYS_EXPORTS, SAXPY, nsys_export
from support.rocm_answers import rocm_file
from support.runner import noted

DATA = NSYS.parent
PATTERNS = (
    "nsys/*.sqlite nsys/*_pqtdir kineto/*/*trace*.json* kineto/*/rank*.json* kineto/two_ranks_nccl"
    " rocm/rocpd/*.db rocm/rpd/*.rpd rocm/rpd/*.json rocm/json/* rocm/perfetto/*trace*"
    " rocm/perfetto/*.proto* rocm/csv/*/ rocm/legacy/*/results.csv rocm/legacy/*/results.db"
    " rocm/legacy/*/results.json"
)
TRACES = sorted({path for pattern in PATTERNS.split() for path in DATA.glob(pattern)})
ABSENT = [pytest.param(None, marks=pytest.mark.skip(reason=f"needs the public traces in {DATA}"))]


@pytest.mark.parametrize(
    "trace", TRACES or ABSENT, ids=lambda path: "-".join(path.parts[-2:]) if path else ""
)
@pytest.mark.large
def test_the_total_is_that_of_stats(gpuscope, trace):
    work = ("--type", "kernel,memcpy,memset,graph", "--limit", 0)
    whole = gpuscope.envelope("stats", trace, *work)
    span = whole["trace_span"]["span_ns"]
    choices = [[], ["--from", f"{span // 3}ns", "--to", f"{span * 4 // 5 + 1}ns"]]
    for row in gpuscope.rows("search", trace, "--type", "kernel", "--limit", 1):
        choices.append(["--from", f"@{row['start_ns'] + 1}", "--to", f"@{row['start_ns'] + span}"])
        choices.append(["--device", row["device_id"]])
        if row.get("stream_id") is not None:
            choices.append(["--stream", row["stream_id"]])
    if gpuscope.run("stats", trace, "--nvtx", "*").status == 0:
        choices += [["--nvtx", "*e*"], ["--nvtx", "*t*", "--any-thread"]]
    for flags in choices:
        expected = sum(row["total_ns"] for row in gpuscope.rows("stats", trace, *work, *flags))
        assert sum(folded(gpuscope, trace, "--weight", "gpu", *flags).values()) == expected, flags


@pytest.mark.parametrize("name", NSYS_EXPORTS)
def test_kernels_and_samples_of_exports_equal_the_reference(gpuscope, name):
    trace = nsys_export(name)
    reference = NsysReference(trace)
    assert folded(gpuscope, trace, "--weight", "gpu", "--type", "kernel") == reference.kernels()
    if samples := reference.samples():
        assert folded(gpuscope, trace, "--weight", "cpu") == samples


@pytest.mark.parametrize("name", [SAXPY, "a100_cuda_callchains_2021"])
def test_each_call_is_in_its_own_chain(gpuscope, name):
    trace = nsys_export(name)
    calls = gpuscope.rows("search", trace, "--type", "runtime", "--limit", 0)
    rows = gpuscope.rows("inspect", trace, *(call["row_id"] for call in calls))
    traced = [row for row in rows if "callchain" in row]
    assert len(traced) == len(NsysReference(trace).chains("CUDA_CALLCHAINS"))
    for row in traced:
        assert row["name"].split("_v")[0] in [frame["symbol"] for frame in row["callchain"]]


@pytest.mark.parametrize(
    "name", ["h100_bert_stacks_memory", "mi300_bert_stacks_memory", "a100_triton_driver_launch"]
)
def test_pytorch_stacks_equal_the_reference(gpuscope, name):
    trace = DATA / "kineto" / name / "trace.json.gz"
    if not trace.exists():
        pytest.skip(f"needs the public trace {trace}")
    assert folded(gpuscope, trace) == kineto_gpu_stacks(trace)


def test_stalls_are_the_samples_that_did_not_issue(gpuscope):
    path = rocm_file("pc-sampling/pc_sampling_stochastic_debug.csv")
    with path.open() as file:
        rows = list(csv.DictReader(file))
    expected = Counter(
        (row["Instruction_Comment"], row["Instruction"], row["Stall_Reason"].split("REASON_")[1])
        for row in rows
        if row["Wave_Issued_Instruction"] == "0"
    )
    assert {stack[1:]: count for stack, count in folded(gpuscope, path).items()} == expected
    assert noted(gpuscope.quality("flame", path), "issued-samples") == len(rows) - expected.total()


def test_host_trap_samples_say_that_they_have_no_reasons(gpuscope):
    answer = gpuscope.envelope("flame", rocm_file("pc-sampling/pc_sampling_host_trap.csv"))
    assert answer["data"]["total"] == noted(answer["quality"], "no-stall-reasons") == 79
