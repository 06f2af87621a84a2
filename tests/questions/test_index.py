"""The index follows the feed: through changes, kills, lost files and other threads."""

import random
import shutil
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from kontextual import Workspace
from kontextual.index import indexer, keywords
from tests.questions.support import answers, asked, sentences
from tests.support import UNPRIVILEGED, background, cli, killed_at, lines, until

QUESTIONS = ["Which ladder stands in the orchard?", '"cider press" frost', "note3 barrels"]


def write_notes(share, count, seed=0):
    for number in range(count):
        share.write(f"{number}.txt", f"Note{number}. " + " ".join(sentences(2, seed + number)))


def assert_equals_a_rebuilt_one(workspace, share):
    with Workspace.in_memory(workers=1) as rebuilt:
        rebuilt.ingest(share)
        for question in QUESTIONS:
            assert answers(workspace, question) == answers(rebuilt, question) != []
        assert workspace.status().index.passages == rebuilt.status().index.passages


def test_after_any_changes_it_equals_a_rebuilt_one(anywhere, share):
    write_notes(share, 12)
    chance = random.Random(1)
    for turn in range(6):
        anywhere.ingest(share)
        assert anywhere.index().lag == 0
        edited, moved, deleted = chance.sample(sorted(share.path.iterdir()), 3)
        edited.write_text(" ".join(sentences(3, 100 + turn)))
        moved.rename(share / f"moved{turn}.txt")
        deleted.unlink()
    anywhere.ingest(share)
    assert_equals_a_rebuilt_one(anywhere, share)


@pytest.mark.parametrize(
    "point",
    [
        "after ledger.queries.index:_replace",  # Inside the transaction.
        "after ledger.queries.index:advance",
        "after index.keywords:next_batch 2",
    ],
)
def test_it_resumes_after_a_kill(durable, share, point):
    with Workspace(durable, workers=1) as workspace:
        for seed in (0, 50):
            workspace.index()
            write_notes(share, 8, seed)
            workspace.ingest(share)
        killed_at(point, "index")
        assert_equals_a_rebuilt_one(workspace, share)


def test_it_resumes_after_a_kill_within_tantivys_commit(workspace, share):
    """No Python runs there, so this undoes the commit's last step, which is to write meta.json."""
    write_notes(share, 8)
    workspace.ingest(share), workspace.index()
    meta = Path(".kontextual/index/keywords/meta.json")
    before = meta.read_bytes()
    write_notes(share, 2, 50)
    workspace.ingest(share), workspace.index()
    assert list(meta.parent.glob("*.del"))
    meta.write_bytes(before)
    assert_equals_a_rebuilt_one(workspace, share)


def test_a_question_may_skip_or_bound_the_catching_up(anywhere, share, monkeypatch):
    monkeypatch.setattr(indexer, "STEP_ASSETS", 2)
    monkeypatch.setattr(keywords, "STEP_ASSETS", 1)
    write_notes(share, 9)
    anywhere.ingest(share)
    assert asked(anywhere, "note0", wait=0) == [] and anywhere.status().index.lag == 9
    for stage, lag in (("Splitting", 9), ("Indexing", 8)):
        stop = threading.Event()
        anywhere._index.update(
            stop=stop, on_progress=lambda now, *_, end=stop, at=stage: now == at and end.set()
        )
        assert anywhere.status().index.lag == lag
    assert asked(anywhere, "note0 note8", wait=0) == ["0.txt"]
    assert sorted(asked(anywhere, "note0 note8")) == ["0.txt", "8.txt"]


def test_several_may_index_and_ask_at_once(durable, share, monkeypatch):
    monkeypatch.setattr(indexer, "STEP_ASSETS", 2)
    write_notes(share, 18)
    with Workspace(durable, workers=1) as one, Workspace(durable) as two:
        one.ingest(share)
        with ThreadPoolExecutor(6) as pool:
            found = list(pool.map(lambda either: asked(either, "note17"), [one, two] * 3))
        assert found == [["17.txt"]] * 6
        assert_equals_a_rebuilt_one(two, share)


@pytest.mark.parametrize("harm", ["lost", "garbled", "newer"])
def test_its_files_are_made_again_from_the_ledger(share, harm):
    write_notes(share, 5)
    with Workspace(workers=1) as workspace:
        workspace.ingest(share, index=True)
    if harm == "lost":
        shutil.rmtree(".kontextual/index")
    elif harm == "garbled":
        Path(".kontextual/index/keywords/meta.json").write_text("{")
    else:  # The ledger is put back to an earlier day.
        shutil.copy(".kontextual/ledger.db", "earlier.db")
        write_notes(share, 7, 30)
        with Workspace(workers=1) as workspace:
            workspace.ingest(share, index=True)
        shutil.copy("earlier.db", ".kontextual/ledger.db")
        write_notes(share, 9, 60)
    with Workspace(workers=1) as workspace:
        assert workspace.status().index.lag == 5
        workspace.ingest(share)
        assert_equals_a_rebuilt_one(workspace, share)


@pytest.mark.parametrize("has_files", [True, False])
def test_a_read_only_workspace_answers_from_the_index_that_it_has(share, has_files):
    with Workspace(workers=1) as workspace:
        for name in ("old.txt", "new.txt"):
            share.write(name, f"Quinces in {name}")
            workspace.ingest(share, index=name == "old.txt")
    if not has_files:
        shutil.rmtree(".kontextual/index")
    subprocess.run(["chmod", "-R", "a-w", ".kontextual"], check=True)
    for command in ("retrieve", "search"):
        done = cli(command, "quinces", prefix=UNPRIVILEGED)
        assert "old.txt" in done.stdout and "new.txt" not in done.stdout
        assert "read-only, and its index lacks 1 " in done.stderr
    assert "workspace.read_only" in cli("index", prefix=UNPRIVILEGED, status=1).stderr


def test_pruning_takes_deleted_assets_from_an_index_that_lags(anywhere, share):
    write_notes(share, 5)
    anywhere.ingest(share, index=True)
    (share / "0.txt").unlink()
    anywhere.ingest(share)
    assert asked(anywhere, "note0", wait=0) == []
    anywhere.prune(older_than=0, deleted=True)
    assert anywhere.status().index.passages == 4
    assert_equals_a_rebuilt_one(anywhere, share)
    assert anywhere.status().index.lag == 0


def test_watch_keeps_it_current(share):
    share.write("a.txt", "Apples")
    with background("watch", share, "--index", "--settle", "0") as watcher:
        until(watcher.out.read_text)
        share.write("b.txt", "Quinces")
        with Workspace() as workspace:
            until(lambda: asked(workspace, "quinces", wait=0) == ["b.txt"])
        watcher.terminate()
        assert watcher.wait(60) == 0
    assert lines("status", "--json")[0]["index"]["lag"] == 0
