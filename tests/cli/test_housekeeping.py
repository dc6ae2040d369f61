"""info, prep and clean, and what must never leave a trace."""

from pathlib import Path

from support.compare import assert_has
from support.nsys_export import NAMES_DOMAIN
from support.nsys_samples import MS, training_run
from support.queries import ONE_OF_EACH


def test_info_maps_the_trace(gpuscope, write):
    export = training_run((100, 200))
    export.physical_gpu(4, [(100, 0)])
    export.physical_gpu(5, [(200, 1)])
    export.nvtx("NCCL", MS, None, NAMES_DOMAIN, domain=1)
    export.captured("COMMAND", "/usr/bin/python3")
    export.captured("COMMAND", "worker", process=1)
    export.captured("ENVIRONMENT_VARIABLE", 'RANK="3"', process=1)
    path = write(export)

    envelope = gpuscope.envelope("info", path)
    assert_has(envelope, command="info", source={"kind": "gpuscope"}, trace_span=None)
    data = envelope["data"]
    assert_has(data, detected_source="nsys", exists=True, size_bytes=path.stat().st_size)
    assert data["capabilities"] == gpuscope.data("summary", path)["auxiliary"]["capabilities"]
    scopes = [{"process_id": 100, "device_id": 0}, {"process_id": 200, "device_id": 1}]
    launches = [{"index": 0, "label": "python3"}, {"index": 1, "label": "rank=3"}]
    top_paths = [
        {"path": "step", "total_ns": 48 * MS, "instances": 6},
        {"path": "step/forward", "total_ns": 30_000, "instances": 6},
    ]
    assert_has(
        data["trace_map"],
        devices={"physical": {"count": 2, "ids": [4, 5]}, "logical_scopes": scopes},
        processes={"count": 2, "native_pids": [100, 200], "launches": launches},
        nvtx={"top_paths": top_paths},
    )
    assert {"pid": 100, "id": 1, "name": "NCCL"} in data["trace_map"]["nvtx"]["domains"]


def test_info_succeeds_on_what_it_cannot_read(gpuscope, inputs):
    assert_has(gpuscope.data("info", inputs / "absent"), exists=False, size_bytes=None)
    (inputs / "notes.txt").write_text("hello")
    envelope = gpuscope.envelope("info", inputs / "notes.txt")
    assert envelope["trace"]["kind"] == "unknown"
    assert_has(envelope["data"], exists=True, size_bytes=5, detected_source=None, trace_map=None)


def test_prep_builds_every_part_and_status_builds_none(gpuscope, trace):
    status = gpuscope.data("prep", trace, "--status")
    assert status["rows"] and not any(row["present"] for row in status["rows"])
    assert gpuscope.cache_parts() == []

    data = gpuscope.data("prep", trace)
    assert data["auxiliary"]["prepared"] is True
    assert sorted(Path(row["path"]) for row in data["rows"]) == gpuscope.cache_parts()
    for row in data["rows"]:
        size = Path(row["path"]).stat().st_size
        assert_has(row, present=True, fingerprint_match=True, size_bytes=size)

    built = {part: part.stat().st_mtime_ns for part in gpuscope.cache_parts()}
    gpuscope.answers(trace, ONE_OF_EACH)
    assert {part: part.stat().st_mtime_ns for part in gpuscope.cache_parts()} == built


def test_status_tells_that_the_source_has_changed(gpuscope, trace):
    gpuscope.run("prep", trace).succeeded()
    training_run((100, 200)).write(trace)
    rows = gpuscope.rows("prep", trace, "--status")
    assert rows and not any(row["fingerprint_match"] for row in rows)


def test_prep_fails_when_it_can_keep_nothing(gpuscope, trace):
    gpuscope.cache.write_text("a file in the way")
    outcome = gpuscope.run("prep", trace)
    assert outcome.status == 1 or outcome.envelope["data"]["auxiliary"]["prepared"] is False


def test_clean_removes_the_cache_and_nothing_else(gpuscope, trace):
    gpuscope.use_default_cache()
    root = Path(f"{trace}.gpuscope")
    gpuscope.run("prep", trace).succeeded()
    sizes = [path.stat().st_size for path in root.rglob("*") if path.is_file()]
    found = {"cache_root": str(root), "existed": True, "files": len(sizes), "bytes": sum(sizes)}

    assert_has(gpuscope.data("clean", trace, "--dry-run"), dry_run=True, removed=False, **found)
    assert root.exists()
    assert_has(gpuscope.data("clean", trace), dry_run=False, removed=True, **found)
    assert list(trace.parent.iterdir()) == [trace]
    assert_has(gpuscope.data("clean", trace), existed=False, removed=False, files=0)


def test_clean_takes_the_cache_itself(gpuscope, trace):
    gpuscope.use_default_cache()
    gpuscope.run("prep", trace).succeeded()
    assert gpuscope.data("clean", f"{trace}.gpuscope")["removed"] is True
    assert list(trace.parent.iterdir()) == [trace]


def test_clean_spares_the_caches_of_other_traces(gpuscope, write):
    kept, cleaned = (write(training_run(), "kept.sqlite"), write(training_run(), "cleaned.sqlite"))
    gpuscope.run("prep", kept).succeeded()
    parts = gpuscope.cache_parts()
    gpuscope.run("prep", cleaned).succeeded()
    gpuscope.run("clean", cleaned).succeeded()
    assert gpuscope.cache_parts() == parts


def test_clean_follows_no_link(gpuscope, trace, tmp_path):
    gpuscope.use_default_cache()
    precious = tmp_path / "precious"
    precious.mkdir()
    (precious / "events.part").write_text("mine")
    root = Path(f"{trace}.gpuscope")

    root.symlink_to(precious)
    gpuscope.error("clean", trace)
    root.unlink()
    root.mkdir()
    (root / "link").symlink_to(precious)
    gpuscope.run("clean", trace)
    gpuscope.run("clean", precious)
    assert (precious / "events.part").read_text() == "mine"


def test_no_secret_reaches_an_answer_or_the_cache(gpuscope, write):
    secret = "s3cr3t-0f-th3-us3r"
    export = training_run()
    export.captured("COMMAND", "python")
    export.captured("ARGUMENT_0", f"--api-key={secret}")
    for name in ("HF_TOKEN", "DATABASE_URL", "RANK_PASSWORD"):
        export.captured("ENVIRONMENT_VARIABLE", f'{name}="{secret}"')
    export.string(f"the program printed {secret}")
    path = write(export)

    for query in (*ONE_OF_EACH, "overview", "info", "prep"):
        verb, *flags = query.split()
        for form in ("json", "table"):
            outcome = gpuscope.run(verb, path, *flags, "--format", form).succeeded()
            assert secret.encode() not in outcome.stdout + outcome.stderr, query
    assert gpuscope.cache_files()
    for file in gpuscope.cache_files():
        assert secret.encode() not in file.read_bytes(), file.name
