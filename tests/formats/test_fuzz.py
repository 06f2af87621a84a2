"""A short run of the fuzzer, and what longer ones have found."""

import os
import struct
import subprocess
import sys
from types import SimpleNamespace

import pytest

from kontextual import ExtractionError
from kontextual_plugins.extractors.archive import Zip
from kontextual_plugins.extractors.notebook import OneNote
from kontextual_plugins.reading.compound import read_storage, write_storage
from kontextual_plugins.reading.ole import Container, u16
from tests.formats.fixtures.legacy.expected import fixture, read
from tests.formats.fixtures.legacy.streams import patched, stream
from tests.formats.fixtures.ooxml.build import unzipped
from tests.formats.fixtures.sheets.build import read as read_sheets
from tests.formats.fuzz.trial import fault_in
from tests.formats.samples import ROOT
from tests.formats.support import extract, zipped

pytest.importorskip("resource", reason="The fuzzer caps memory as only Unix can.")


@pytest.mark.slow
def test_damaged_samples_give_a_document_or_a_reason():
    command = [sys.executable, "-m", "tests.formats.fuzz", "--rounds", "50"]
    run = subprocess.run(
        [*command, "--keep", os.getcwd()], cwd=ROOT, capture_output=True, text=True, check=False
    )
    assert run.returncode == 0, run.stdout + run.stderr[-2000:]
    assert int(run.stdout.split()[0].replace(",", "")) > 1500


def test_the_fuzzer_tells_a_bug_from_a_reason():
    def route(call):
        return SimpleNamespace(media_type="a/b", extractor=SimpleNamespace(extract=call))

    def disguised(_):
        try:
            u16(None)
        except TypeError as error:
            raise ExtractionError("extraction.corrupt", "It is damaged.") from error

    assert isinstance(fault_in(route(lambda _: 1 / 0), b"a"), ZeroDivisionError)
    assert isinstance(fault_in(route(disguised), b"a"), TypeError)
    assert fault_in(route(lambda source: Container(source.read())), b"a") is None


def test_a_library_that_has_changed_is_not_blamed_on_the_file(monkeypatch):
    monkeypatch.delattr(pytest.importorskip("onenote"), "read_section")
    with pytest.raises(AttributeError):
        extract(OneNote(), b"a section")


def test_a_member_of_a_zip_whose_name_is_lost():
    data = zipped({"?.txt": "Cox", "b.txt": "Gala"}).replace(b"?.txt", b"\0.txt")
    assert [member.data for member in extract(Zip(), data).attachments] == [b"Cox", b"Gala"]


def test_a_title_that_is_no_text():
    data = (ROOT / "sample_corpus/archive/cider-sales-2009.xls").read_bytes()
    name = "\x05SummaryInformation"
    # One property: the title, as the truth value yes.
    section = struct.pack("<6I", 24, 1, 2, 16, 11, 1)
    data = patched(data, name, {int.from_bytes(stream(data, name)[44:48], "little"): section})
    assert "title" not in read_sheets(data, "xls").document.fields


def test_a_folder_with_a_name_that_ole_forbids_costs_only_itself():
    losses = []
    assert read_storage(write_storage({"/": {"a": b"1"}, "b": b"2"}), losses) == {"b": b"2"}
    assert len(losses) == 1


def test_styles_whose_namespace_is_damaged():
    parts = unzipped(fixture("report.docx"))
    styles = parts["word/styles.xml"].replace(b" xmlns:w=", b' xmlns:q="urn:a b" xmlns:w=', 1)
    found = read("a.docx", zipped(parts | {"word/styles.xml": styles}))
    assert "Dabinett" in found.document.text and found.warnings == ["extraction.corrupt"]
