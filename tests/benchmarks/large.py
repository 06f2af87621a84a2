"""Single large files: against a tenth of each, against the first release, and on two workers."""

import os
import shutil
import subprocess
import sys
import venv
from functools import partial
from pathlib import Path

from kontextual import Workspace
from tests.benchmarks import inputs
from tests.benchmarks.timing import compare, report, run
from tests.support import ROOT

KONTEXTUAL = Path(sys.executable).with_name("kontextual")
FIRST_RELEASE = "1deb447"  # The commit of 0.1.0.
ROUNDS = 3


def large():
    for label, make, size, amount in (
        ("A 100 MB CSV", inputs.csv, 100, _megabytes),
        ("A 500,000-row sheet", inputs.sheet, 500_000, _rows),
        ("A 2,000-page PDF", inputs.pdf, 2000, _pages),
    ):
        sides = (partial(_whole, make(part), amount, part) for part in (size, size // 10))
        compare(f"{label}, against a tenth", *sides, "12", ROUNDS)


def csv():
    path = inputs.csv(100)
    ours, theirs = partial(_whole, path, _megabytes, 100), partial(_ingest, _first_release(), path)
    runs = compare("A 100 MB CSV, against 0.1.0", ours, theirs, "0.5", ROUNDS)
    now, then = (timed.memory for timed in runs)
    report("Its memory", f"{now:,.0f} MiB", f"{then:,.0f} MiB", f"{now / then:.3g}", "0.5")


def pdf():
    sides = (partial(_whole, inputs.pdf(2000), _pages, 2000, "--workers", n) for n in (2, 1))
    compare("A 2,000-page PDF on two workers, against one", *sides, "0.65", ROUNDS)


def _ingest(program, path, *options):
    shutil.rmtree("fresh", ignore_errors=True)
    path.read_bytes()  # Both sides find their input in the page cache.
    os.sync()  # No run pays for the writes of the one before.
    return run(program, "ingest", path, "--workspace", "fresh", *options)


def _whole(path, amount, size, *options):
    timed = _ingest(KONTEXTUAL, path, *options)
    with Workspace("fresh") as workspace:
        document = workspace.asset(path).document
    assert not document.unsupported and amount(document) == size, f"{path} was not read whole."
    return timed


def _first_release():
    """Its command, which is installed once in the scratch folder."""
    programs = Path("release-0.1.0/bin").absolute()
    if not (programs / "kontextual").exists():
        venv.create(programs.parent, with_pip=True)
        package = f"git+{ROOT.as_uri()}@{FIRST_RELEASE}"
        subprocess.run([programs / "pip", "install", "--quiet", package], check=True)
    return programs / "kontextual"


def _megabytes(document):
    return len(document.text) // 10**6


def _rows(document):
    return document.tables[0].row_count


def _pages(document):
    last = document.blocks[-1].locator
    return max(place.page for place in (last, *last.continued))
