"""The JSON of rocprofv3."""

import gzip
import json

import pytest
from support.compare import assert_has
from support.rocm_answers import assert_known_answers, codes, events, rocm_file, spans
from support.rocprof_json import CPU, GPU0, GPU1, NO_AGENT, counted, kernel, process, record
from support.runner import noted

REAL = [
    "json/v3-wqe_results.json",
    "json/v3-proxy-nic_results.json.gz",
    "json/v3-training_results.json.gz",
]
KERNELS = [kernel(100 * i, 100 * i + 10 + i % 7, i) for i in range(1, 31)]


def spell(*processes, **options):
    options = {"separators": (",", ":")} | options
    return json.dumps({"rocprofiler-sdk-tool": processes}, **options).encode()


@pytest.fixture
def save(inputs):
    def write(data, name="results.json"):
        (inputs / name).write_bytes(data if isinstance(data, bytes) else spell(data))
        return inputs / name

    return write


def starts(gpuscope, path):
    return [row["start_ns"] for row in events(gpuscope, path, "kernel")]


@pytest.mark.parametrize("name", REAL)
def test_real_files_give_the_known_answers(gpuscope, name):
    assert_known_answers(gpuscope, name)


@pytest.mark.parametrize("name", REAL)
def test_real_files_equal_a_naive_reading(gpuscope, name):
    path = rocm_file(name)
    data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    (tool,) = json.loads(data)["rocprofiler-sdk-tool"]
    ordinals = {agent["id"]["handle"]: agent["logical_node_type_id"] for agent in tool["agents"]}

    def expected(one):
        info = one["dispatch_info"]
        symbol = tool["kernel_symbols"][info["kernel_id"]]
        return {
            "name": symbol["formatted_kernel_name"],
            "start_ns": one["start_timestamp"],
            "duration_ns": one["end_timestamp"] - one["start_timestamp"],
            "device_id": ordinals[info["agent_id"]["handle"]],
            "stream_id": one["stream_id"]["handle"],
            "grid": [-(-info["grid_size"][axis] // info["workgroup_size"][axis]) for axis in "xyz"],
            "registers_per_thread": symbol["arch_vgpr_count"] + symbol["accum_vgpr_count"],
        }

    records, kinds = tool["buffer_records"], tool["strings"]["buffer_records"]
    assert_has(events(gpuscope, path, "kernel"), list(map(expected, records["kernel_dispatch"])))
    assert spans(events(gpuscope, path, "runtime")) == sorted(
        (kinds[r["kind"]]["operations"][r["operation"]], r["start_timestamp"], r["end_timestamp"])
        for r in records["hip_api"]
    )


def test_a_kernel_with_its_launch_range_and_gpu(gpuscope, save):
    late = 2**60 + 1
    arguments = [{"type": "m", "name": "sharedMemBytes", "value": "512"}]
    path = save(
        process(
            markers={1: 'step "one"'},
            kernel_dispatch=[kernel(late + 50, late + 53, 2)],
            hip_api=[record("hipLaunchKernel", late + 20, late + 30, 2, args=arguments)],
            marker_api=[record("roctxThreadRangeA", late + 10, late + 40, 1)],
        )
    )
    found, call = gpuscope.rows("inspect", path, "kernel:1", "runtime:1")
    assert_has(found, name="scale(float*)", mangled_name="_Z5scalePf", start_ns=late + 50)
    assert_has(found, device_id=1, context_id=3, stream_id=5, grid=[4, 2, 3], block=[32, 8, 1])
    assert_has(found, registers_per_thread=16, static_shared_memory=1024, dynamic_shared_memory=512)
    assert_has(found, launch_row_id="runtime:1", nvtx_context={"name": 'step "one"'})
    assert found["source"]["dispatch_info.grid_size.x"] == 100
    assert call["source"]["args.sharedMemBytes"] == "512"
    (scope,) = gpuscope.data("info", path)["trace_map"]["devices"]["logical_scopes"]
    assert_has(scope, process_name="app", gpu_id=1, gpu_name="AMD Instinct MI300X")
    for secret in b"hunter2", b"node-a":
        assert not any(secret in part.read_bytes() for part in gpuscope.cache_parts())


def test_every_kind_of_record(gpuscope, save):
    ends = {"src_agent_id": GPU1, "dst_agent_id": CPU, "bytes": 64}
    path = save(
        process(
            markers={1: "tick", 2: "epoch"},
            hsa_api=[record("hsa_init", 1, 2)],
            rccl_api=[record("ncclAllReduce", 3, 4)],
            rocjpeg_api=[record("rocJpegDecode", 5, 6)],
            marker_api=[
                record("roctxMarkA", 7, 7, 1),
                record("roctxProcessRangeA", 8, 9, 2),
                record("roctxGetThreadId", 10, 11, 3),
            ],
            ompt=[record("omp_parallel_begin", 12, 13, 4)],
            kfd=[record("ROCPROFILER_KFD_PAGE_FAULT_READ_FAULT_MIGRATED", 14, 15)],
            memory_copy=[record("MEMORY_COPY_DEVICE_TO_HOST", 16, 17, **ends)],
            pc_sample_host_trap=[{"record": {"timestamp": 18}, "inst_index": 0}] * 2,
        )
    )
    apis = [row["api"] for row in events(gpuscope, path, "runtime")]
    assert apis == ["hsa", "rccl", "rocjpeg", "roctx"]
    ranges = [("epoch", 8, 9), ("omp_parallel_begin", 12, 13), ("tick", 7, 7)]
    assert spans(events(gpuscope, path, "nvtx")) == ranges
    assert_has(events(gpuscope, path, "osrt"), [{"start_ns": 14}])
    assert_has(events(gpuscope, path, "memcpy"), [{"device_id": 1, "bytes": 64, "copy_kind": 2}])
    assert noted(gpuscope.quality("summary", path), "unmodelled-records") == 2


def test_frees_take_the_size_and_device_of_their_allocation(gpuscope, save):
    def change(operation, time, address, size=0, agent=NO_AGENT):
        fields = {"agent_id": agent, "address": hex(address), "allocation_size": size}
        return record("MEMORY_ALLOCATION_" + operation, time, time + 1, **fields)

    def scratch(operation, time, size):
        fields = {"agent_id": GPU0, "queue_id": {"handle": 1}, "allocation_size": size}
        return record("SCRATCH_MEMORY_" + operation, time, time + 1, **fields)

    changes = [
        change("FREE", 60, 0x1000),
        change("ALLOCATE", 10, 0x1000, 100, GPU1),
        change("ALLOCATE", 20, 0x2000, 5, GPU1),
        change("FREE", 30, 0x1000),
        change("ALLOCATE", 50, 0x1000, 70, CPU),
        change("VMEM_FREE", 70, 0x9000),
    ]
    scratches = [scratch("ALLOC", 80, 4096), scratch("FREE", 90, 0)]
    path = save(process(memory_allocation=changes, scratch_memory=scratches))
    fields = ("name", "device_id", "bytes", "bytes_in_use")
    rows = gpuscope.rows("inspect", path, *(f"alloc:{n}" for n in range(1, 9)))
    assert [tuple(map(row.get, fields)) for row in rows] == [
        ("free", None, 70, 0),
        ("alloc", 1, 100, 100),
        ("alloc", 1, 5, 105),
        ("free", 1, 100, 5),
        ("alloc", None, 70, 70),
        ("virtual free", None, None, None),
        ("scratch alloc", 0, 4096, 4096),
        ("scratch free", 0, 4096, 0),
    ]
    assert noted(gpuscope.quality("summary", path), "unpaired-frees") == 1


@pytest.mark.parametrize("sort_keys", [False, True])
@pytest.mark.parametrize("traced", [[], [kernel(10, 20, 1), kernel(30, 45, 2)]], ids=len)
def test_counters_sum_their_instances_and_stand_in_for_kernels(gpuscope, save, traced, sort_keys):
    counters = [counted(10, 20, 1, [(1, 4.0), (2, 0.5), (1, 8.0)]), counted(30, 45, 2, [(1, 1.0)])]
    path = save(spell(process(counters=counters, kernel_dispatch=traced), sort_keys=sort_keys))
    rows = events(gpuscope, path, "counter")
    assert [(row["name"], row["start_ns"], row["counter_value"]) for row in rows] == [
        ("SQ_WAVES", 10, 12),
        ("TCC_HIT", 10, 0.5),
        ("SQ_WAVES", 30, 1),
    ]
    assert spans(events(gpuscope, path, "kernel")) == [
        ("scale(float*)", 10, 20),
        ("scale(float*)", 30, 45),
    ]


@pytest.mark.parametrize("options", [{}, {"sort_keys": True, "indent": 1}], ids=str)
def test_each_process_has_its_own_tables_and_ids(gpuscope, save, options):
    def one(pid, start):
        launch = record("hipLaunchKernel", start, start + 1, 1)
        work = kernel(start + 5, start + 6, 1)
        return process(pid, name=f"k{pid}", hip_api=[launch], kernel_dispatch=[work])

    path = save(spell(one(100, 10), one(200, 20), **options))
    assert_has(
        gpuscope.rows("inspect", path, "kernel:1", "kernel:2"),
        [
            {"name": "k100", "process_id": 100, "launch_row_id": "runtime:1"},
            {"name": "k200", "process_id": 200, "launch_row_id": "runtime:2"},
        ],
    )
    assert not codes(gpuscope, path)


def test_processes_of_two_machines_stay_apart(gpuscope, save):
    path = save(spell(*(process(host=host, kernel_dispatch=KERNELS[:1]) for host in "ab")))
    assert len(gpuscope.rows("sql", path, "SELECT DISTINCT host_id FROM kernel")) == 2
    assert "mixed-clocks" in codes(gpuscope, path)


def test_ids_that_the_tables_lack(gpuscope, save):
    path = save(process(kernel_dispatch=[kernel(1, 2, kernel=9, agent={"handle": 77})]))
    assert_has(events(gpuscope, path, "kernel"), [{"device_id": 77, "registers_per_thread": None}])
    assert codes(gpuscope, path) == {"missing-names", "agent-numbers"}


def test_no_answer_depends_on_the_threads(gpuscope, save):
    count = 20_000
    data = spell(process(kernel_dispatch=[kernel(9 * i, 10 * i, i) for i in range(1, count + 1)]))
    query = "SELECT count(*) AS n, sum(row_id = 'kernel:' || duration_ns) AS in_order FROM kernel"
    for threads, packed in (1, data), (4, data), (3, gzip.compress(data, 1)):
        path = save(packed, f"{threads}.json")
        assert_has(gpuscope.row("sql", path, query, "--threads", threads), n=count, in_order=count)
        last = gpuscope.row("inspect", path, f"kernel:{count}")
        assert last["source"]["end_timestamp"] == 10 * count


@pytest.mark.parametrize(("lost", "whole"), [(1, 30), (5, 30), (6, 29), (200, 29), (500, 28)])
def test_a_cut_off_file_yields_its_whole_records(gpuscope, save, lost, whole):
    path = save(spell(process(kernel_dispatch=KERNELS))[:-lost])
    assert starts(gpuscope, path) == [100 * i for i in range(1, whole + 1)]
    assert codes(gpuscope, path) == {"cut-off"}
    gpuscope.error("stats", path, "--strict")


def test_a_file_cut_among_its_tables_is_empty_and_says_why(gpuscope, save):
    path = save(spell(process(kernel_dispatch=KERNELS))[:700])
    assert starts(gpuscope, path) == [] and codes(gpuscope, path) == {"cut-off"}


def test_a_broken_record_costs_only_itself(gpuscope, save):
    data = spell(process(kernel_dispatch=KERNELS, hip_api=[record("hipMalloc", 1, 2)]))
    path = save(data.replace(b'"start_timestamp":500,', b'"start_tim\0\0]]"'))
    assert starts(gpuscope, path) == [100 * i for i in range(1, 31) if i != 5]
    assert len(events(gpuscope, path, "runtime")) == 1
    assert noted(gpuscope.quality("summary", path), "malformed-records") == 1


def test_damage_among_the_tables_leaves_the_records(gpuscope, save):
    data = spell(process(kernel_dispatch=KERNELS))
    path = save(data.replace(b'"callback_records":', b"\0\0\0"))
    assert len(starts(gpuscope, path)) == 30 and codes(gpuscope, path) == {"damaged-source"}
