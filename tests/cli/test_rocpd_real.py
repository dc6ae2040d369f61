"""Public rocpd and rpd files, against their right answers and plain SQL over the source."""

import json
from collections import Counter

import pytest
from support.rocpd_files import plain_sql, rocm_file, select
from support.runner import noted

ROCPD = [
    f"rocpd/{name}.db"
    for name in (
        "v3-llm-kernels",
        "v3-five-kernels",
        "v3-hip-api-only",
        "sys-transpose",
        "sys-transpose-early",
    )
]
RPD = [f"rpd/{name}.rpd" for name in ("llm-graphs", "matmul", "no-gpu-work")]


def same_rows(gpuscope, trace, ours, theirs):
    assert Counter(select(gpuscope, trace, ours)) == Counter(plain_sql(trace, theirs))


@pytest.mark.parametrize("name", ROCPD + RPD)
def test_totals_are_the_expected_ones(gpuscope, name):
    trace = rocm_file(name)
    expected = json.loads(rocm_file("expected.json").read_text())[name]
    rows = gpuscope.rows("stats", trace, "--limit", "0", "--strict")
    for kind in ("kernel", "memcpy"):
        of_kind = [row for row in rows if row["type"] == kind]
        assert sum(row["count"] for row in of_kind) == expected[f"{kind}_count"]
        assert sum(row["total_ns"] for row in of_kind) == expected[f"{kind}_total_ns"]
    names = select(
        gpuscope, trace, "SELECT sum(duration_ns), count(*) FROM kernel GROUP BY name ORDER BY 1"
    )
    assert len(names) == expected.get("distinct_kernel_names", 0)
    if names:
        assert names[-1] == (expected["top_kernel_total_ns"], expected["top_kernel_calls"])
    counts = Counter(dict(select(gpuscope, trace, "SELECT kind, count(*) FROM events GROUP BY 1")))
    if name in RPD:
        hosts = ("runtime", "nvtx", "op", "overhead")
        assert sum(counts[kind] for kind in hosts) == expected["api_rows"]
        assert counts["kernel"] + counts["memcpy"] + counts["memset"] == expected["op_rows"]
        assert counts["counter"] == expected["monitor_rows"]
    else:
        mirrors = noted(gpuscope.quality("summary", trace), "mirrored-regions")
        assert counts["runtime"] + mirrors == expected["region_rows"]
        assert counts["counter"] == expected["pmc_event_rows"]
        assert counts["alloc"] == expected["allocation_rows"]
        assert select(gpuscope, trace, "SELECT count(*) FROM gpus") == [(expected["gpu_agents"],)]


@pytest.mark.parametrize("name", ROCPD)
def test_every_rocpd_record_equals_its_row(gpuscope, name):
    trace = rocm_file(name)
    blocks = ", ".join(
        f"(grid_size_{axis} + workgroup_size_{axis} - 1) / workgroup_size_{axis}" for axis in "xyz"
    )
    same_rows(
        gpuscope,
        trace,
        """SELECT row_id, name, start_ns, end_ns, process_id, device_id, context_id, stream_id,
                  grid_x, grid_y, grid_z, block_x, registers_per_thread,
                  static_shared_memory + dynamic_shared_memory, launch_row_id FROM kernel""",
        f"""WITH calls AS MATERIALIZED (
                SELECT r.id, stack_id FROM rocpd_region r JOIN rocpd_event e ON e.id = event_id
                JOIN rocpd_string s ON s.id = name_id WHERE string LIKE 'hip%')
            SELECT 'kernel:' || k.id, replace(replace(display_name, ' [clone .kd]', ''), '.kd', ''),
                   start, end, k.pid, type_index, queue_id, stream_id, {blocks}, workgroup_size_x,
                   arch_vgpr_count + accum_vgpr_count, k.group_segment_size, 'runtime:' || c.id
            FROM rocpd_kernel_dispatch k JOIN rocpd_info_kernel_symbol s ON s.id = kernel_id
            JOIN rocpd_info_agent a ON a.id = k.agent_id JOIN rocpd_event e ON e.id = event_id
            LEFT JOIN calls c ON c.stack_id = e.stack_id""",
    )
    same_rows(
        gpuscope,
        trace,
        "SELECT name, api, start_ns, end_ns, tid, correlation_id FROM runtime",
        """SELECT string, 'hip', r.start, r.end, t.tid, stack_id FROM rocpd_region r
           JOIN rocpd_string s ON s.id = name_id JOIN rocpd_info_thread t ON t.id = r.tid
           JOIN rocpd_event e ON e.id = event_id WHERE string LIKE '%hip%'""",
    )
    same_rows(
        gpuscope,
        trace,
        "SELECT name, start_ns, counter_value, device_id, tid FROM counter",
        """SELECT name, timestamp, nullif(value, 65535), 0, NULL FROM rocpd_pmc_event v
           JOIN rocpd_info_pmc p ON p.id = pmc_id JOIN rocpd_sample s USING (event_id)
           JOIN rocpd_track t ON t.id = track_id JOIN rocpd_string n ON n.id = t.name_id
           WHERE n.string = p.name""",
    )
    same_rows(
        gpuscope,
        trace,
        "SELECT code_object_id, address, bytes FROM code_objects",
        "SELECT id, load_base, load_size FROM rocpd_info_code_object",
    )


def test_copies_have_their_sizes_unless_the_writer_was_early(gpuscope):
    sql = "SELECT sum(bytes), group_concat(DISTINCT device_id), count(launch_row_id) FROM memcpy"
    assert select(gpuscope, rocm_file(ROCPD[3]), sql) == [(1574502400, "0", 48)]
    # Its copies carry the ids of HSA calls, which it did not record.
    assert select(gpuscope, rocm_file(ROCPD[4]), sql) == [(None, "0", 0)]
    assert noted(gpuscope.quality("summary", rocm_file(ROCPD[4])), "sizes-unknown") == 48 + 22


@pytest.mark.parametrize("name", RPD)
def test_every_rpd_record_equals_its_row(gpuscope, name):
    trace = rocm_file(name)
    same_rows(
        gpuscope,
        trace,
        """SELECT name, start_ns, end_ns, process_id, device_id, stream_id, launch_row_id, grid_x,
                  block_x, bytes FROM events WHERE kind IN ('kernel', 'memcpy', 'memset')""",
        """SELECT coalesce(nullif(description, ''), opType), o.start, o.end, pid, gpuId, queueId,
                  'runtime:' || a.id, iif(apiName LIKE 'hipExt%', gridX / workgroupX, gridX),
                  workgroupX, size
           FROM op o JOIN rocpd_api_ops l ON l.op_id = o.id JOIN api a ON a.id = l.api_id
           LEFT JOIN rocpd_kernelapi k ON k.api_ptr_id = a.id
           LEFT JOIN rocpd_copyapi c ON c.api_ptr_id = a.id""",
    )
    same_rows(
        gpuscope,
        trace,
        """SELECT name, start_ns, end_ns, tid, kind = 'runtime' FROM events
           WHERE kind IN ('runtime', 'nvtx', 'op', 'overhead')""",
        """SELECT iif(apiName = 'UserMarker', args, apiName), start, end, tid, apiName LIKE 'hip%'
           FROM api""",
    )
