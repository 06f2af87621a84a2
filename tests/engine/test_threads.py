"""One workspace serves many threads: reads never wait, jobs share the workers, closing drains."""

import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from kontextual import Job, KontextualError, Outcome, Progress, Workspace
from tests.support import SCRIPTED, Folder, counts, parsed, until


@pytest.fixture
def threads():
    with ThreadPoolExecutor(8) as pool:
        yield pool
        Path("go").touch()  # Whatever a failed test has left waiting.


def workers():
    return {path.name.split(".")[1] for path in Path().glob("wait.*.pid")}


def test_a_read_does_not_wait_for_a_write_and_sees_none_of_it(durable, share, threads):
    path = share.write("a.txt", "Apples")
    with Workspace(durable) as workspace:
        workspace.ingest(share)
        with workspace._db.write():
            workspace._db.query("UPDATE assets SET stale = 1")
            for read in (workspace.status, workspace.jobs, workspace.list_assets):
                assert threads.submit(read).result(30)
            assert not threads.submit(workspace.asset, path).result(30).stale


def test_many_threads_ingest_and_read_through_one_set_of_workers(location, tmp_path, threads):
    Path("go").touch()
    shares = [Folder(tmp_path / f"share{number}") for number in range(6)]
    for number, share in enumerate(shares):
        for file in range(5):
            share.write(f"{file}.act", f"wait go {number} {file}")

    def use(share):
        job = workspace.ingest(share)
        return counts(job), len(workspace.list_assets(path=share).items)

    with Workspace(location, plugins=[SCRIPTED], workers=2) as workspace:
        assert list(threads.map(use, shares)) == [({"succeeded": 5}, 5)] * 6
        assert len(workers()) <= 2 and workspace.verify() == []


def test_a_short_job_takes_its_turn_before_the_rest_of_a_long_one(share, tmp_path, threads):
    for number in range(200):
        share.write(f"{number}.act", f"wait go {number}")
    other = Folder(tmp_path / "other").write("new.act", "New")
    with Workspace(plugins=[SCRIPTED], workers=1) as workspace:
        long = threads.submit(workspace.ingest, share)
        until(workers)
        short = threads.submit(workspace.ingest, other)
        until(lambda: workspace.list_jobs(state="running", kind="file", path=other).items)
        Path("go").touch()
        assert short.result(60).state == long.result(60).state == "completed"
    assert parsed().index("New") < 10


def test_a_new_file_overtakes_the_first_ingest_of_its_folder(workspace, share, threads):
    slow = share.write("slow.act", "wait go")
    long = threads.submit(workspace.ingest, share)
    until(workers)
    assert workspace.ingest(share.write("new.txt", "New")).state == "completed"
    same = threads.submit(workspace.ingest, slow)  # This one must wait for it.
    until(lambda: workspace.jobs("queued"))
    Path("go").touch()
    assert (counts(long.result(60)), counts(same.result(60))) == ({"succeeded": 1}, {"skipped": 1})


def test_work_runs_a_short_job_beside_a_long_one(workspace, share, threads):
    long = workspace.ingest(share.write("a/slow.act", "wait go"), queue=True)
    worked = threads.submit(workspace.work)
    until(workers)
    short = workspace.ingest(share.write("b/new.txt", "New"), queue=True)
    until(lambda: workspace.job(short.job_id).state == "completed")
    Path("go").touch()
    assert {job.job_id for job in worked.result(60)} == {long.job_id, short.job_id}


def test_closing_keeps_what_was_read_and_queues_the_rest(durable, share, threads):
    share.write("a.act", "Apples")
    share.write("b.act", "wait go")
    workspace = Workspace(durable, plugins=[SCRIPTED], workers=1)
    running = threads.submit(workspace.ingest, share)
    until(lambda: workers() and workspace.status().assets)
    workspace.close()
    assert running.result(60).state == "retried"
    with pytest.raises(KontextualError, match="closed"):
        workspace.ingest(share)
    Path("go").touch()
    with Workspace(durable, plugins=[SCRIPTED]) as again:
        assert [counts(job) for job in again.work()] == [{"succeeded": 2}]
    assert parsed().count("Apples") == 1


def test_closing_ends_a_watcher_even_from_its_own_callback(share):
    share.fill(1)
    workspace = Workspace()
    workspace.watch(share, settle=0, on_outcome=lambda _: workspace.close())
    with Workspace() as again:
        assert again.status().assets == 1


def test_a_subscriber_hears_of_jobs_progress_and_outcomes_once_committed(anywhere, share):
    def listen(event):
        heard.append(event)
        if isinstance(event, Outcome):
            seen.append(anywhere.asset(event.asset_id).version)
            raise ValueError("A subscriber's fault is not the job's.")

    heard, seen = [], []
    share.fill(2)
    with anywhere.subscribe(listen):
        job = anywhere.ingest(share)
    anywhere.ingest(share, force=True)
    assert [e.state for e in heard if isinstance(e, Job)] == ["queued", "running", "completed"]
    assert [e for e in heard if isinstance(e, Progress)][-1] == Progress(job.job_id, 2, 2)
    assert (seen, heard[-1]) == ([1, 1], job)


def test_a_calls_own_callback_hears_only_of_its_job_and_in_its_thread(workspace, share, threads):
    heard = []
    share.write("a/slow.act", "wait go")
    share.fill(3, "b/{}.txt")

    def ingest():
        workspace.ingest(
            share / "a", on_progress=lambda _, n: heard.append((n, threading.get_ident()))
        )
        return threading.get_ident()

    slow = threads.submit(ingest)
    until(workers)
    workspace.ingest(share / "b")
    Path("go").touch()
    assert slow.result(60) and set(heard) == {(1, slow.result())}
