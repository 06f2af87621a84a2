"""A file that is divided among workers gives what it gives on one, and fails as it would there."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from kontextual import Workspace
from tests import servers
from tests.formats.fixtures.pdf.drawing import lines, pdf, picture, read, rows, text
from tests.formats.support import needs_tesseract
from tests.formats.test_ocr import OPENING, TYPED
from tests.support import ROOT, codes, is_running, parsed, until

DIVIDED = str(ROOT / "tests" / "divided.py")


@pytest.fixture
def two(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    with Workspace.in_memory(plugins=[DIVIDED], workers=2) as workspace:
        yield workspace


def waiting(count):
    markers = until(lambda: len(found := list(Path().glob("wait.*.pid"))) == count and found)
    return [int(marker.suffixes[0][1:]) for marker in markers]


def test_shares_run_at_once_and_are_put_together_in_order(two, share):
    path = share.write("a.parts", "wait gate 1\ntwo\nwait gate 3\nfour")
    with ThreadPoolExecutor() as threads:
        job = threads.submit(two.ingest, share)
        waiting(2)
        Path("gate").touch()
    assert codes(two, job.result()) == {"a.parts": ("succeeded",)}
    assert two.asset(path).document.lines[::2] == path.read_text().splitlines()
    assert len(parsed()) == 4


def test_a_bad_share_fails_its_file_alone_and_stops_the_other_shares(two, share):
    share.write("crash.parts", "wait never\nsegfault")
    share.write("corrupt.parts", "sound\ncorrupt")
    share.write("hog.parts", "hog\nmodest")
    share.write("fine.parts", "one\ntwo")
    for name, code in (("crash", "crashed"), ("corrupt", "corrupt"), ("hog", "out_of_memory")):
        job = two.ingest(share.path / f"{name}.parts", max_memory="200MB")
        assert codes(two, job) == {f"{name}.parts": ("failed", f"extraction.{code}")}
    assert not any(is_running(int(m.suffixes[0][1:])) for m in Path().glob("wait.*.pid"))
    assert codes(two, two.ingest(share.path / "fine.parts")) == {"fine.parts": ("succeeded",)}


def test_the_steps_of_a_file_have_one_time_limit(two, share):
    share.write("slow.parts", "sleep 1.2\nfinally sleep 1.2")
    job = two.ingest(share, timeout=2)
    assert codes(two, job) == {"slow.parts": ("failed", "extraction.timeout")}


def test_a_file_is_tried_again_when_a_share_is_killed(two, share):
    path = share.write("a.parts", "wait gate\ntwo")
    with ThreadPoolExecutor() as threads:
        job = threads.submit(two.ingest, share)
        os.kill(waiting(1)[0], signal.SIGTERM)
        Path("gate").touch()
    assert codes(two, job.result()) == {"a.parts": ("succeeded",)}
    assert two.asset(path).document.text == "wait gate\n\ntwo"


def test_shares_of_a_file_that_has_changed_since_are_not_used(two, share):
    path = share.write("a.parts", "wait gate 1\nwait gate 2")
    with ThreadPoolExecutor() as threads:
        threads.submit(two.ingest, share)
        waiting(2)
        path.write_text("new\ncontent")
        Path("gate").touch()
    assert two.asset(path).document.text == "new\n\ncontent"


def long_pdf():
    """A table runs over the middle, and ends in a row that alone would be no table."""
    xs, header = [55, 205, 305], [["Variety", "Trees", "Yield"]]
    pages = [text(50, 100, f"Page {n} has a sentence of its own.") for n in range(1, 201)]
    pages[98] = rows(xs, 700, header + [[f"Kind {n}", "1", "2"] for n in range(4)])
    pages[99] = rows(xs, 100, [[f"Sort {n}", "3", "4"] for n in range(38)])
    pages[100] = rows(xs, 100, [["Last", "5", "6"]]) + lines(50, 300, ["The table has ended."] * 3)
    pages[150] = picture()
    return pdf(*pages)


def test_a_long_pdf_is_the_same_on_two_workers(two, share):
    path = share.write("long.pdf", long_pdf())
    two.ingest(share)
    document = two.asset(path).document
    assert document == read(path.read_bytes()).document
    assert document.tables[0].rows[-1] == ["Last", "5", "6"]


@needs_tesseract
def test_the_pictures_of_a_long_pdf_are_read_as_on_one_worker(two, share):
    pages = [text(50, 100, f"Page {n} has a sentence of its own.") for n in range(1, 201)]
    pages[3] = pages[150] = TYPED + picture(50, 400, 374, 580)
    path = share.write("long.pdf", pdf(*pages))
    two.ingest(share, ocr=True)
    document = two.asset(path).document
    assert document == read(path.read_bytes(), ocr="eng").document
    assert document.text.count(OPENING) == 2
    assert document.extractor.metadata["ocr"]["pages"] == [4]  # The second is known by then.


def test_a_cluster_divides_a_file_too(share, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    path = share.write("a.parts", "wait gate 1\nwait gate 2")
    share.write("crash.parts", "fine\nsegfault")
    with (
        servers.dask() as (port, _),
        Workspace.in_memory(executor=f"dask://{servers.HOST}:{port}", plugins=[DIVIDED]) as remote,
        ThreadPoolExecutor() as threads,
    ):
        job = threads.submit(remote.ingest, path)
        waiting(2)
        Path("gate").touch()
        assert codes(remote, job.result()) == {"a.parts": ("succeeded",)}
        assert remote.asset(path).document.text == "wait gate 1\n\nwait gate 2"
        assert codes(remote, remote.ingest(share))["crash.parts"] == (
            "failed",
            "extraction.crashed",
        )
