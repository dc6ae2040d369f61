"""MPI calls, allocations and ranks in Nsight Systems exports."""

from support.compare import assert_has
from support.nsys_export import MEMORY, PID, Export, global_id
from support.public_data import SAXPY, nsys_export
from support.runner import noted


def test_mpi_calls_of_every_table_count_once(gpuscope, write):
    export = Export()
    send = {"textId": export.string("MPI_Send"), "size": 64, "remoteRank": 3, "tag": 9}
    export.on_host("MPI_P2P_EVENTS", 10, 20, **send)
    export.on_host("MPI_COLLECTIVES_EVENTS", 30, 70, textId=export.string("MPI_Barrier"))
    for request in range(3):
        wait = {"textId": export.string("MPI_Waitall"), "requestHandle": request}
        export.on_host("MPI_START_WAIT_EVENTS", 80, 100, **wait)
    path = write(export)
    envelope = gpuscope.envelope("stats", path, "--type", "mpi")
    totals = {row["name"]: (row["count"], row["total_ns"]) for row in envelope["data"]["rows"]}
    assert totals == {"MPI_Send": (1, 10), "MPI_Barrier": (1, 40), "MPI_Waitall": (1, 20)}
    assert noted(envelope["quality"], "repeated-calls", "mpi") == 2
    first, _, last = gpuscope.rows("search", path, "--type", "mpi")
    assert_has(first, {"bytes": 64, "peer_rank": 3, "tag": 9})
    assert "bytes" not in last
    assert gpuscope.row("inspect", path, last["row_id"])["source"]["requestHandle"] == 0


def test_allocations_keep_a_running_total_and_their_call(gpuscope, write):
    export = Export()
    export.call("cudaMalloc_v3020", 5, 12, 1)
    for time, address, size, freed in ((10, 4096, 100, 0), (20, 8192, 50, 0), (30, 4096, 100, 1)):
        place = {"globalPid": global_id(PID), "deviceId": 0, "address": address, "memKind": 2}
        change = {"bytes": size, "memoryOperationType": freed, "correlationId": time // 10}
        export.add(MEMORY, start=time, **place, **change)
    path = write(export)
    expected = [
        {"name": "alloc", "bytes": 100, "bytes_in_use": 100, "address": "0x1000"},
        {"name": "alloc", "bytes": 50, "bytes_in_use": 150},
        {"name": "free", "bytes": 100, "bytes_in_use": 50},
    ]
    assert_has(gpuscope.rows("search", path, "--type", "alloc", "--device", 0), expected)
    assert gpuscope.row("correlate", path, "alloc:1")["events"][0]["row_id"] == "runtime:1"


def test_a_report_of_one_rank_takes_it_from_the_launcher(gpuscope, write):
    export = Export()
    export.launch("work", 1, 2, 3)
    export.captured("ENVIRONMENT_VARIABLE", "SLURM_PROCID=1")
    export.captured("ENVIRONMENT_VARIABLE", "OMPI_COMM_WORLD_RANK=6")
    assert gpuscope.row("search", write(export), "--type", "kernel")["rank"] == 6


def test_an_older_export_has_its_rank_in_a_thread_name(gpuscope):
    rows = gpuscope.rows("search", nsys_export(SAXPY), "--type", "kernel")
    assert rows and {row["rank"] for row in rows} == {0}
