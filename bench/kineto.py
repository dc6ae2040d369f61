"""The first `stats` of a PyTorch trace, against Python's json.load of it.

The trace is written as Kineto writes one of a training job with shapes: each thread's operators,
then the calls and the GPU's records, a buffer at a time, each with its flow event. Its mix and the
sizes of its events follow real traces.
"""

import json
import random
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from bench.peers import TOTALS, require_equal, versus
from bench.process import Job, json_of, output_of, peak_heap_bytes, say
from bench.workbench import Benchmark, Outcome, Workbench

BYTES_FOR_EACH_KERNEL = 200  # of --kernels, whose default makes 1 GB
MEGABYTE = 1_000_000
PID, BACKWARD_TID = 2910249, 2919752
LAYERS = 400  # of each pass
BUFFER_RECORDS = 20_000
OPERATORS = ["linear", "addmm", "layer_norm", "gelu", "add", "mul", "bmm", "softmax", "copy_"]
HELPERS = ["empty", "view", "as_strided", "t", "transpose", "empty_strided", "resize_", "to"]
QUERIES = ["cudaStreamIsCapturing", "cudaEventRecord", "cudaFuncSetAttribute", "cudaEventQuery"]
ALL_REDUCE = "ncclDevKernel_AllReduce_Sum_f32_RING_LL(ncclDevComm*, unsigned long, ncclWork*)"
COLLECTIVE = (
    ', "Collective name": "allreduce", "In msg nelems": 6637568, "Out msg nelems": 6637568,'
    ' "Group size": 8, "dtype": "Float", "In split size": "[]", "Out split size": "[]",'
    ' "Process Group Name": "0", "Process Group Description": "default_pg",'
    ' "Process Group Ranks": "[0, 1, 2, 3, 4, 5, 6, 7]"'
)
HEADER = """{
  "schemaVersion": 1,
  "deviceProperties": [
    {
      "id": 0, "name": "NVIDIA A100-SXM4-80GB", "totalGlobalMem": 85051572224,
      "computeMajor": 8, "computeMinor": 0, "warpSize": 32, "numSms": 108
    }
  ],
  "distributedInfo": {"backend": "nccl", "rank": 0, "world_size": 8},
  "record_shapes": 1,
  "traceEvents": ["""
FOOTER = """
  {
    "name": "Record Window End", "ph": "i", "s": "g",
    "pid": "", "tid": "", "ts": 4468676522690.655
  }
  ],
  "displayTimeUnit": "ms",
  "baseTimeNanoseconds": 1711964646000000000
}"""

# Prints each kernel's totals, which must equal gpuscope's. This is not what is timed.
PEER_TOTALS = """
import json, sys
from collections import defaultdict
from decimal import Decimal
durations = defaultdict(list)
def keep_kernel(event):
    if event.get("cat") == "kernel":
        durations[event["name"]].append(int(event["dur"] * 1000))
json.load(open(sys.argv[1]), parse_float=Decimal, object_hook=keep_kernel)
print(json.dumps([
    dict(name=name, count=len(each), total_ns=sum(each), min_ns=min(each), max_ns=max(each))
    for name, each in durations.items()
]))
"""
PEER_LOAD = "import json, os, sys; trace = json.load(open(sys.argv[1])); os._exit(0)"


def microseconds(ns: int) -> str:
    return f"{ns // 1000}.{ns % 1000:03}"


def span(category: str, name: str, lane: tuple[int, int], start: int, end: int, args: str) -> str:
    return f"""
  {{
    "ph": "X", "cat": "{category}", "name": "{name}", "pid": {lane[0]}, "tid": {lane[1]},
    "ts": {microseconds(start)}, "dur": {microseconds(end - start)},
    "args": {{
      {args}
    }}
  }},"""


def flow(phase: str, number: int, lane: tuple[int, int], time: int) -> str:
    binding = ', "bp": "e"' if phase == "f" else ""
    return f"""
  {{
    "ph": "{phase}", "id": {number}, "pid": {lane[0]}, "tid": {lane[1]}, "ts": {microseconds(time)},
    "cat": "ac2g", "name": "ac2g"{binding}
  }},"""


@dataclass(frozen=True)
class Layer:
    """An operator of the model, with the operators inside it and the work that it launches."""

    operators: list[tuple[str, str]]  # name and shape arguments
    queries: list[str]
    category: str
    work: str
    work_args: str
    work_ns: int


def shape_arguments(chance: random.Random) -> str:
    sizes = [1, 12, 64, 512, 768, 3072]
    tensors = [chance.choices(sizes, k=chance.randint(1, 4)) for _ in range(chance.randint(1, 3))]
    scalars = chance.randint(0, 3)
    lists = {
        "Concrete Inputs": [""] * len(tensors) + ["1"] * scalars,
        "Input type": ["c10::BFloat16"] * len(tensors) + ["Scalar"] * scalars,
        "Input Strides": [[*tensor[1:], 1] for tensor in tensors] + [[]] * scalars,
        "Input Dims": tensors + [[]] * scalars,
    }
    return json.dumps(lists)[1:-1]


def make_layer(chance: random.Random) -> Layer:
    names = [chance.choice(OPERATORS), *chance.choices(HELPERS, k=chance.randint(0, 6))]
    functor = f"at::native::{names[0]}_functor<c10::BFloat16, {chance.randint(1, 16)}>"
    kernel = f"void at::native::vectorized_elementwise_kernel<4, {functor} >(int, {functor})"
    blocks = chance.choice([1, 48, 432, 6144, 98304])
    layer = Layer(
        [(f"aten::{name}", shape_arguments(chance)) for name in names],
        chance.choices(QUERIES, k=chance.randint(0, 3)),
        "kernel",
        kernel if chance.random() < 0.7 else f"ampere_bf16_s16816gemm_{blocks}x64_ldg8_f2f_nn",
        f'"registers per thread": {chance.choice([16, 40, 128])},      "shared memory": 400,'
        f'      "blocks per SM": {blocks / 108:f},      "warps per SM": {blocks / 27:f},'
        f'      "grid": [{blocks}, 1, 1],      "block": [128, 1, 1],'
        f'      "est. achieved occupancy %": {chance.randint(0, 100)}',
        chance.choice([2_000, 9_000, 40_000, 150_000]),
    )
    sort = chance.random()
    if sort < 0.02:
        return replace(layer, work=ALL_REDUCE, work_args=layer.work_args + COLLECTIVE)
    if sort < 0.17:
        size = f'"bytes": {blocks * 512}, "memory bandwidth (GB/s)": {chance.uniform(1, 900)}'
        name = "Memcpy DtoD (Device -> Device)"
        return replace(layer, category="gpu_memcpy", work=name, work_args=size)
    return layer


class Training:
    """Simulates steps, and keeps their events by the part of the file that they go to."""

    def __init__(self) -> None:
        self.chance = random.Random(1)
        self.layers = [make_layer(self.chance) for _ in range(2 * LAYERS)]
        self.operators: dict[int, list[str]] = {BACKWARD_TID: [], PID: []}
        self.calls: list[str] = []
        self.work: list[str] = []
        self.size = self.operator_id = self.correlation = 0
        self.now = 4_458_676_522_690_655
        self.stream_ends = {7: 0, 40: 0}

    def keep(self, part: list[str], event: str) -> None:
        part.append(event)
        self.size += len(event)

    def spend(self, least_ns: int, most_ns: int) -> int:
        """Lets time pass, and returns when that began."""
        start = self.now
        self.now += self.chance.randint(least_ns, most_ns)
        return start

    def call(self, name: str, tid: int, phase: str) -> None:
        self.correlation += self.chance.randint(1, 9)
        start = self.spend(500, 14_000)
        args = f'"External id": {self.operator_id},      "cbid": 211'
        args += f', "correlation": {self.correlation}'
        event = span("cuda_runtime", name, (PID, tid), start, self.now, args)
        self.keep(self.calls, event + flow(phase, self.correlation, (PID, tid), start))

    def launch(self, layer: Layer, tid: int) -> None:
        self.call("cudaLaunchKernel" if layer.category == "kernel" else "cudaMemcpyAsync", tid, "s")
        stream = 40 if layer.work == ALL_REDUCE else 7
        start = max(self.now, self.stream_ends[stream]) + 1500
        end = self.stream_ends[stream] = start + int(layer.work_ns * self.chance.uniform(0.9, 1.3))
        args = f'"External id": {self.operator_id},      "queued": 0, "device": 0, "context": 1,'
        args += f'      "stream": {stream}, "correlation": {self.correlation},'
        args += f"      {layer.work_args}"
        event = span(layer.category, layer.work, (0, stream), start, end, args)
        self.keep(self.work, event + flow("f", self.correlation, (0, stream), start))

    def operator_arguments(self, shapes: str, is_outer: bool) -> str:
        self.operator_id += 1
        number = self.operator_id
        sequence = f' "Sequence number": {number // 4}, "Fwd thread id": 1,' if is_outer else ""
        head = f'"External id": {number},"Record function id": 0,{sequence}'
        return f'{head} {shapes}, "Ev Idx": {number - 1}'

    def run_layer(self, layer: Layer, tid: int) -> None:
        (name, shapes), *inner = layer.operators
        part, place = self.operators[tid], len(self.operators[tid])
        start, args = self.spend(2000, 9000), self.operator_arguments(shapes, True)
        for helper, shapes in inner:
            began, more = self.spend(400, 12_000), self.operator_arguments(shapes, False)
            self.keep(part, span("cpu_op", helper, (PID, tid), began, self.now, more))
        for query in layer.queries:
            self.call(query, tid, "f")
        self.launch(layer, tid)
        self.keep(part, span("cpu_op", name, (PID, tid), start, self.spend(900, 4000), args))
        part.insert(place, part.pop())

    def run_step(self, number: int) -> None:
        part, place, start = self.operators[PID], len(self.operators[PID]), self.spend(100, 900)
        for index, layer in enumerate(self.layers):
            self.run_layer(layer, PID if index < LAYERS else BACKWARD_TID)
        name, args = f"ProfilerStep#{number}", self.operator_arguments('"finished": true', False)
        self.keep(part, span("user_annotation", name, (PID, PID), start, self.now, args))
        part.insert(place, part.pop())

    def events(self) -> Iterator[str]:
        for part in self.operators.values():
            yield from part
        buffers = len(self.calls) // BUFFER_RECORDS + 1
        for i in range(buffers):
            for part in (self.calls, self.work):
                yield from part[len(part) * i // buffers : len(part) * (i + 1) // buffers]


def write_trace(path: Path, size: int) -> None:
    training, step = Training(), 0
    while training.size < size:
        training.run_step(step := step + 1)
    partial = path.with_suffix(".partial")
    with partial.open("w") as file:
        file.write(HEADER)
        file.writelines(training.events())
        file.write(FOOTER)
    partial.rename(path)


def trace_of(bench: Workbench) -> Path:
    size = bench.kernels * BYTES_FOR_EACH_KERNEL
    path = bench.data_folder / f"kineto-{size}.json"
    if not path.exists():
        say(f"Generating {path}")
        bench.data_folder.mkdir(parents=True, exist_ok=True)
        write_trace(path, size)
    return path


def first_stats(bench: Workbench) -> Outcome:
    trace = trace_of(bench)
    clean = bench.gpuscope("clean", trace)
    output_of(clean)
    flags = ["--type", "kernel", "--group-by", "demangled", "--limit", "0"]
    rows = json_of(bench.gpuscope("stats", trace, *flags))
    totals = json_of([sys.executable, "-c", PEER_TOTALS, str(trace)])
    require_equal(rows["data"]["rows"], totals, TOTALS)
    peer = Job([sys.executable, "-c", PEER_LOAD, str(trace)])
    outcome = versus(bench, Job(bench.gpuscope("stats", trace), reset=clean), peer, 25)
    return replace(outcome, other=outcome.other.replace(sys.executable, "json.load"))


def heap(bench: Workbench) -> Outcome:
    trace = trace_of(bench)
    output_of(bench.gpuscope("clean", trace))
    peak, size = peak_heap_bytes(bench.gpuscope("stats", trace)), trace.stat().st_size
    ours, other = f"{peak / MEGABYTE:.0f} MB", f"the file: {size / MEGABYTE:.0f} MB"
    return Outcome(ours, other, f"{peak / size:.0%}", "under 25%", peak * 4 < size)


BENCHMARKS = [
    Benchmark("kineto-first-stats", "First `stats` of a PyTorch trace, with import", first_stats),
    Benchmark("kineto-heap", "Its peak heap", heap),
]
