"""Job states, retry and cancel, and the isolation of parsers."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import get_args

import psutil
import pytest

from kontextual import KontextualError, Workspace
from kontextual.model.job import State
from kontextual.rules.transitions import TRANSITIONS, backoff
from tests.support import (
    ROOT,
    SCRIPTED,
    WINDOWS,
    background,
    cli,
    codes,
    counts,
    ctrl_c,
    is_running,
    killed_at,
    lines,
    parsed,
    posix_only,
    until,
    zipped,
)


def states(job):
    return [event.state for event in job.events]


def worker_that(verb):
    return int(until(lambda: next(Path().glob(f"{verb}.*.pid"), None)).name.split(".")[1])


def test_the_table_has_every_state_and_the_back_off_has_a_ceiling():
    assert set(TRANSITIONS) == set(get_args(State)) and len(TRANSITIONS) == 8
    assert [backoff(0.5, attempt) for attempt in (1, 2, 3, 5000)] == [0.5, 1, 2, 60]


def test_a_queued_job_waits_for_work_and_has_a_child_per_file(anywhere, share):
    share.fill(2)
    job = anywhere.ingest(share, queue=True, actor="asker")
    assert (job.state, list(anywhere.assets())) == ("queued", [])
    [done] = anywhere.work()
    assert (done.job_id, states(done)) == (job.job_id, ["queued", "running", "completed"])
    assert done.events[0].actor == "asker"
    children = [anywhere.job(item.job_id) for item in anywhere.items(job.job_id)]
    assert [(c.parent_id, c.correlation_id, len(c.assets)) for c in children] == [
        (job.job_id, job.correlation_id, 1)
    ] * 2
    assert anywhere.work() == []


def test_a_passing_fault_is_retried_up_to_a_limit(anywhere, share):
    share.write("twice.act", "flaky 2")
    share.write("often.act", "flaky 3")
    job = anywhere.ingest(share, backoff=0.01)
    assert counts(job) == {"succeeded": 1, "failed": 1, "retriable": 1, "new_problems": 1}
    child = anywhere.job(job.failures[0].job_id)
    assert states(child) == ["queued", *["running", "retried"] * 2, "running", "failed"]
    assert (child.retry.possible, child.retry.attempts) == (True, 3)

    [child] = anywhere.retry(child.job_id)
    assert (child.state, anywhere.job(job.job_id).state) == ("completed", "completed")
    with pytest.raises(KontextualError, match="is completed, so it cannot be retried"):
        anywhere.retry(job.job_id)


def test_retrying_a_folder_parses_its_problem_files_only(anywhere, share):
    share.write("good.act", "Good")
    share.write("bad.act", "corrupt")
    anywhere.ingest(share)
    second = anywhere.ingest(share)  # It has no child for the file that was known to be bad.
    [again] = anywhere.retry(second.job_id)
    assert (again.state, sorted(parsed())) == (
        "partially_completed",
        ["Good", "corrupt", "corrupt"],
    )
    share.write("bad.act", "Mended")
    assert [job.state for job in anywhere.retry(state="failed")] == ["completed"]


def test_a_queued_job_can_be_canceled_and_then_retried(anywhere, share):
    share.fill(1)
    job = anywhere.cancel(anywhere.ingest(share, queue=True).job_id[:6])
    assert (job.state, anywhere.work()) == ("canceled", [])
    assert anywhere.retry(job.job_id, queue=True)[0].state == "retried"
    assert counts(anywhere.work()[0]) == {"succeeded": 1}


@pytest.mark.parametrize("whole", [True, False])
def test_another_process_can_cancel(durable, share, whole):
    share.write("a.act", "Good")
    share.write("b.act", "hang")
    with background("ingest", share, "--plugin", SCRIPTED, "--workers", "1") as ingest:
        worker = worker_that("hang")
        with Workspace(durable) as other:
            until(lambda: other.status().assets)
            [job] = other.jobs()
            [child] = [item for item in other.items(job.job_id) if item.outcome == "pending"]
            cli("jobs", "cancel", job.job_id if whole else child.job_id)
            ingest.wait(60)
            job = other.job(job.job_id)
    assert job.state == ("canceled" if whole else "partially_completed")
    assert (counts(job), is_running(worker)) == ({"succeeded": 1, "canceled": 1}, False)


def test_a_parser_that_misbehaves_costs_only_its_file(workspace, share):
    share.fill(40, "{}.act")
    for verb in ("hang", "segfault", "exit", "shout"):
        share.write(f"2-{verb}.act", verb)
    job = workspace.ingest(share, timeout=4)
    found = codes(workspace, job)
    assert [found[f"2-{verb}.act"] for verb in ("hang", "segfault", "exit")] == [
        ("failed", "extraction.timeout"),
        *[("failed", "extraction.crashed")] * 2,
    ]
    assert job.counts.succeeded == 41
    causes = " ".join(item.diagnostics[0].message for item in job.failures)
    assert ("access violation" if WINDOWS else "Segmentation fault") in causes
    assert "exit status 7" in causes


def test_a_parser_that_passes_the_memory_limit_fails_with_that_cause(workspace, share):
    share.fill(3)
    share.write("1.act", "hog")
    job = workspace.ingest(share, max_memory="200MB")
    assert (job.counts.succeeded, job.failures[0].diagnostics[0].code) == (
        3,
        "extraction.out_of_memory",
    )


def test_a_worker_that_is_killed_from_outside_loses_nothing(share):
    share.write("a.act", "wait gate")
    with background("ingest", share, "--plugin", SCRIPTED) as ingest:
        psutil.Process(worker_that("wait")).kill()
        Path("gate").touch()
        assert ingest.wait(60) == 0
    assert len(lines("export")) == 1


def test_no_worker_outlives_its_parent(share):
    share.write("a.act", "hang")
    with background("ingest", share, "--plugin", SCRIPTED) as ingest:
        worker = worker_that("hang")
        assert is_running(worker)
        ingest.kill()
    until(lambda: not is_running(worker))


def test_ctrl_c_stops_and_the_next_run_goes_on(share):
    share.write("a.act", "wait gate")
    with background("ingest", share, "--plugin", SCRIPTED) as ingest:
        worker = worker_that("wait")
        ctrl_c(ingest)
        assert ingest.wait(60) == 130
    assert "Traceback" not in ingest.err.read_text() and not is_running(worker)
    Path("gate").touch()
    cli("ingest", share, "--plugin", SCRIPTED)
    assert {job["state"] for job in lines("jobs", "list", "--json")} == {"completed"}


def test_a_script_needs_no_main_guard_even_for_a_plugin_of_its_own(share):
    share.write("a.own", "Apples")
    Path("script.py").write_text(
        """
from kontextual import DocumentBuilder, ExtractorInfo, Workspace

class Loud:
    info = ExtractorInfo(name="loud", version="1", media_types=("text/own",), extensions=(".own",))

    def extract(self, source):
        document = DocumentBuilder(source, self.info)
        document.paragraph(source.text().upper())
        return document.build()

with Workspace.in_memory(plugins=[Loud()]) as workspace:
    print(workspace.ingest("share").state, *(a.document.text for a in workspace.assets()))
"""
    )
    assert subprocess.check_output([sys.executable, "script.py"], text=True) == "completed APPLES\n"


def test_a_retry_repeats_neither_leave_to_delete_nor_an_old_policy(workspace, share):
    share.write("good.txt", "Apples")
    share.write("empty.txt", "")
    old = workspace.ingest(share, allow_deletes=True)
    workspace.ingest(share, identity="content-digest")
    for path in share.path.iterdir():
        path.unlink()
    [job] = workspace.retry(old.job_id)
    assert (job.held_deletions, job.options.identity) == (1, "content-digest")


def test_a_queued_job_is_not_run_without_its_plugins(share):
    share.write("a.act", "corrupt")
    cli("ingest", share, "--queue", "--plugin", SCRIPTED)
    assert "extractor scripted" in cli("work", status=1).stdout
    done = cli("jobs", "retry", "--state", "failed", "--plugin", SCRIPTED, status=3)
    assert "extraction.corrupt" in done.stdout


def test_a_retry_of_the_failed_reaches_members_and_files_whose_jobs_were_pruned(anywhere, share):
    share.write("box.zip", zipped({"in.act": "flaky 1", "fine.txt": "Fine"}))
    share.write("a.act", "corrupt")
    anywhere.ingest(share, attempts=1)
    anywhere.prune(older_than=0)
    assert len(anywhere.retry(state="failed")) == 1
    assert share.texts(anywhere)["box.zip!/in.act"] == "flaky 1"
    assert parsed().count("corrupt") == 2


def test_a_lasting_fault_in_a_member_is_parsed_again_on_request(workspace, share):
    share.write("box.zip", zipped({"in.act": "corrupt"}))
    workspace.ingest(share), workspace.ingest(share)
    workspace.retry(state="failed")
    assert parsed() == ["corrupt"] * 2


def test_time_spent_frozen_does_not_count_toward_the_timeout(share):
    share.write("a.act", "wait go")
    with background("ingest", share, "--plugin", SCRIPTED, "--timeout", "2") as process:
        [marker] = until(lambda: list(Path().glob("wait.*.pid")))
        pids, thawed = [process.pid, int(marker.name.split(".")[1])], time.monotonic() + 2.2
        for pid in pids:
            psutil.Process(pid).suspend()
        until(lambda: time.monotonic() > thawed)
        psutil.Process(process.pid).resume()
        until(lambda: time.monotonic() > thawed + 0.2)  # The supervisor has looked at its clocks.
        Path("go").touch()
        psutil.Process(pids[1]).resume()
        assert process.wait(60) == 0


@posix_only
def test_the_memory_limit_holds_where_the_system_refuses_to_set_one(share):
    Path("refuse.py").write_text(
        "import resource\nfrom tests.scripted import *\n"
        "def refuse(*_): raise ValueError('not allowed')\nresource.setrlimit = refuse"
    )
    share.write("a.act", "Apples"), share.write("b.act", "hog")
    env = os.environ | {"PYTHONPATH": str(ROOT)}
    flags = "--plugin", "refuse.py", "--max-memory", "200MB", "--json"
    [job] = lines("ingest", share, *flags, env=env, status=3)
    assert job["counts"]["succeeded"] == 1
    assert job["failures"][0]["diagnostics"][0]["code"] == "extraction.out_of_memory"


def test_a_job_that_only_waits_its_turn_is_not_called_interrupted(share):
    share.write("a.act", "wait go")
    command = "ingest", share, "--plugin", SCRIPTED
    with background(*command) as first:
        until(lambda: list(Path().glob("wait.*.pid")))
        with background(*command) as second:
            until(lambda: "Waiting" in second.err.read_text())
            with background(*command) as third:
                until(lambda: third.err.read_text())
                Path("go").touch()
                assert [process.wait(60) for process in (first, second, third)] == [0] * 3
    assert "interrupted" not in third.err.read_text()


def test_a_job_for_one_file_does_not_cancel_an_interrupted_one_for_its_folder(share):
    share.fill(5)
    killed_at("after ingest.ingestion:Ingestion.acquire", "ingest", share)
    cli("ingest", share / "0.txt"), cli("work")
    assert len(lines("export")) == 5


def test_a_worker_that_cannot_start_is_a_clear_error(workspace, share, monkeypatch):
    share.fill(1)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "executable", str(share / "removed" / "python"))
        [found] = workspace.ingest(share).diagnostics
    assert found.code == "worker.failed" and "removed" in found.message
    workspace.ingest(share)
    assert list(share.texts(workspace)) == ["0.txt"]
