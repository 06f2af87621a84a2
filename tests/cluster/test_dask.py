import importlib.util
import io
import json
import subprocess
from pathlib import Path

import pytest

from kontextual import Workspace
from tests import servers
from tests.support import (
    SAMPLES,
    SCRIPTED,
    UNPRIVILEGED,
    background,
    cli,
    codes,
    is_running,
    parsed,
    require,
    until,
)

pytestmark = pytest.mark.slow


def documents(workspace):
    export = io.BytesIO()
    workspace.export(export)
    return [line.partition(b',"document":')[2] for line in export.getvalue().splitlines()]


def address(port):
    return f"dask://{servers.HOST}:{port}"


def kill_the_worker_that_waits(workers):
    [marker] = until(lambda: list(Path().glob("wait.*.pid")))
    status = Path(f"/proc/{marker.suffixes[0][1:]}/stat").read_text()
    parent = int(status.rpartition(")")[2].split()[1])
    next(worker for worker in workers if worker.pid == parent).kill()


def test_a_client_gives_the_same_bytes_and_a_bad_file_takes_down_no_worker(workspace, share):
    for script in ("segfault", "hang", "hog", "fine"):
        share.write(f"{script}.act", script)
    workspace.ingest(SAMPLES)
    with servers.dask() as (port, workers):
        import distributed

        with (
            distributed.Client(f"tcp://{servers.HOST}:{port}", set_as_default=False) as client,
            Workspace.in_memory(executor=client, plugins=[SCRIPTED]) as remote,
        ):
            remote.ingest(SAMPLES)
            assert documents(remote) == documents(workspace) != []
            assert codes(remote, remote.ingest(share, timeout=5, max_memory="200MB")) == {
                "segfault.act": ("failed", "extraction.crashed"),
                "hang.act": ("failed", "extraction.timeout"),
                "hog.act": ("failed", "extraction.out_of_memory"),
                "fine.act": ("succeeded",),
            }
        assert [worker.poll() for worker in workers] == [None, None]


def test_a_local_cluster_listens_on_loopback_only_and_dies_with_its_command(share):
    require(importlib.util.find_spec("distributed"), "The dask extra is not installed.")
    import psutil

    share.write("a.act", "wait gate")
    with background("ingest", share, "--executor", "dask", "--plugin", SCRIPTED) as ingest:
        until(parsed, 120)
        family = [psutil.Process(ingest.pid), *psutil.Process(ingest.pid).children(recursive=True)]
        sockets = [s for process in family for s in process.net_connections() if not s.raddr]
        assert {socket.laddr.ip for socket in sockets} == {servers.HOST}
        ingest.kill()
    until(lambda: not any(is_running(process.pid) for process in family))
    Path("gate").touch()
    done = cli("ingest", share, "--executor", "dask", "--plugin", SCRIPTED)
    assert "1 skipped" in done.stdout


def test_unfit_workers_are_reported_before_any_work(share):
    share.write("a.act", "Apples").chmod(0)
    Path("shy.py").write_text(
        f"import os\nassert 'LACKING' not in os.environ\nexec(open({SCRIPTED!r}).read())"
    )
    require(UNPRIVILEGED, "Only root can be given less access than its client has.")
    prefixes = ["env", "SCRIPTED_VERSION=2"], ["env", "LACKING=1"], UNPRIVILEGED
    with servers.dask(prefixes) as (port, _):
        done = cli("ingest", share, "--executor", address(port), "--plugin", "shy.py", status=1)
    for words in ("scripted in version 2, not 1", "lacks the extractor scripted", "cannot read"):
        assert words in done.stdout
    assert parsed() == []


def test_a_scheduler_that_is_not_there_is_named(share):
    require(importlib.util.find_spec("distributed"), "The dask extra is not installed.")
    share.fill(1)
    Path("kontextual.toml").write_text("[ingest]\nattempts = 1")
    done = cli("ingest", share, "--executor", address(servers.free_port()), status=1)
    assert "executor.unavailable" in done.stdout


def test_postgres_dask_and_s3_together_lose_nothing_with_a_worker(postgres, bucket):
    texts = {f"{number}.act": f"File {number}" for number in range(60)} | {"30.act": "wait gate"}
    bucket.write(texts)
    url = postgres.new_database()
    with servers.dask() as (port, workers):
        command = "ingest", bucket.url, "--workspace", url, "--executor", address(port)
        with background(*command, "--plugin", SCRIPTED, "--json") as ingest:
            kill_the_worker_that_waits(workers)
            Path("gate").touch()
            assert ingest.wait(120) == 0, ingest.err.read_text()
    assert json.loads(ingest.out.read_text())["counts"]["succeeded"] == 60
    with Workspace(url) as workspace:
        assert (bucket.texts(workspace), workspace.status().cursor) == (texts, 60)


@pytest.mark.parametrize(
    ("module", "arguments", "extra"),
    [
        ("psycopg", [".", "--workspace", "postgresql:///none"], "postgres"),
        ("distributed", [".", "--executor", "dask"], "dask"),
        ("fsspec", ["s3://bucket"], "s3"),
        ("s3fs", ["s3://bucket"], "s3"),
    ],
)
def test_a_missing_extra_is_named(module, arguments, extra):
    script = f"import sys, kontextual.cli; sys.modules[{module!r}] = None; kontextual.cli.main()"
    command = [*servers.python(script), "ingest", *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, f"`{extra}` extra" in done.stdout + done.stderr) == (1, True)
