"""A source remembers its validators."""

import gzip
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from kontextual import Item, Workspace
from kontextual.ingest.validators import MissingValidators
from kontextual.model.options import Options
from kontextual.plugin.routing import mark_of
from tests.support import ROOT, cli, codes, lines

MARKS = """
from kontextual import Diagnostic, ValidatorInfo, hookimpl

class Marks:
    info = ValidatorInfo(name="marks", version="1")

    def validate(self, document):
        return [Diagnostic("marks.found", "Marked.")] * ("SECRET" in document.text)

@hookimpl
def kontextual_validators():
    return [Marks()]
"""
WAITS = "quarantined", "validation.validator_missing"


@pytest.fixture
def guarded(share):
    Path("marks.py").write_text(MARKS)
    share.write("open.txt", "Apples")
    share.write("sub/wages.txt", "SECRET")
    cli("ingest", share, "--plugin", "marks.py", status=3)
    share.write("sub/new.txt", "SECRET too")
    share.write("sub/fine.txt", "Pears")
    return share


@pytest.mark.parametrize("place", [".", "sub", "sub/new.txt", ".."])
@pytest.mark.parametrize("options", [{}, {"force": True}])
def test_without_it_verdicts_stand_and_new_files_wait(guarded, place, options):
    with Workspace() as workspace:
        found = codes(workspace, workspace.ingest(guarded / place, include="*.txt", **options))
        workspace.retry(state="quarantined")
        assert found["new.txt"] == WAITS
        assert "validator marks" in workspace.explain(guarded / "sub/new.txt").reason
        assert workspace.explain(guarded / "sub/wages.txt").diagnostics[0].code == "marks.found"
        assert [(a.document.text, a.stale) for a in workspace.assets()] == [("Apples", False)]


def test_the_files_that_waited_are_judged_once_it_is_back(guarded):
    cli("ingest", guarded, status=3)
    cli("ingest", guarded, "--plugin", "marks.py", status=3)
    assert [asset["document"]["text"] for asset in lines("export")] == ["Apples", "Pears"]


def test_one_that_fails_to_load_is_missing_too(guarded):
    Path("marks.py").write_text("import nothing_of_that_name")
    cli("ingest", guarded, "--plugin", "marks.py", status=3)
    assert len(lines("export")) == 1


def test_it_can_be_dropped_on_purpose_and_for_good(guarded):
    cli("ingest", guarded, "--drop-validator", "marks")
    guarded.write("later.txt", "Later")
    cli("ingest", guarded)
    assert len(lines("export")) == 5


def test_a_workspace_of_the_first_release_remembers_one_whose_jobs_were_pruned():
    """Its recipes are all that name the validator."""
    recorded = gzip.decompress((ROOT / "tests/releases/1-sqlite.db.gz").read_bytes())
    Path("ledger.db").write_bytes(recorded)
    with closing(sqlite3.connect("ledger.db")) as old, old:
        old.execute(
            "UPDATE sources SET recipe = recipe || ? WHERE member = 0 AND recipe NOT LIKE '%\n%'",
            [" " + mark_of("validator marks")],
        )
    Path("marks.py").write_text(MARKS)
    for plugins, waits in (([], True), (["marks.py"], False)):
        with Workspace(".", plugins=plugins) as workspace:
            missing = MissingValidators(workspace._db, workspace._registry, Options())
            new = Item(workspace.status().sources[0] + "/new.txt", "", 1)
            assert bool(missing.refusal(new)) == waits
