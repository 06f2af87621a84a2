"""Hooks go through pluggy, and a plugin's author is shown where it went wrong."""

from pathlib import Path

import pytest
from msgspec.structs import replace

from kontextual import DocumentBuilder, ExtractorInfo, Workspace
from kontextual.testing import check_extractor
from tests.support import cli, lines

EXTRACTOR = """
from kontextual import DocumentBuilder, ExtractorInfo, hookimpl

class Reader:
    info = ExtractorInfo(name="{name}", version="1", media_types=("text/plain",))

    def extract(self, source):
        out = DocumentBuilder(source, self.info)
        out.paragraph({text})
        return out.build()

@hookimpl({options})
def kontextual_extractors():
    return [Reader()]
"""
WRAPPER = """
from kontextual import hookimpl

@hookimpl(wrapper=True)
def kontextual_extractors():
    offers = yield
    return {}
"""


def plugin(name, text="'Read'", options=""):
    Path(f"{name}.py").write_text(EXTRACTOR.format(name=name, text=text, options=options))
    return f"{name}.py"


def reader_of_text(share, *plugins):
    with Workspace.in_memory(plugins=plugins, workers=1) as workspace:
        workspace.ingest(share.write("a.txt", "Apples"))
        return next(workspace.assets()).document.extractor.name


def test_tryfirst_and_trylast_order_extractors_of_one_priority(share):
    assert reader_of_text(share, plugin("one"), plugin("two")) == "two"
    assert reader_of_text(share, plugin("one", options="tryfirst=True"), plugin("two")) == "one"
    assert reader_of_text(share, plugin("one"), plugin("two", options="trylast=True")) == "one"


def test_a_wrapper_sees_and_changes_what_others_offer(share):
    without = "[[part for part in offer if part.info.name != 'one'] for offer in offers]"
    Path("wrapper.py").write_text(WRAPPER.format(without))
    assert reader_of_text(share, "wrapper.py", plugin("one")) == "text"


def test_a_broken_wrapper_is_named_and_left_out(share, caplog):
    Path("good.py").write_text(WRAPPER.format("offers"))
    Path("bad.py").write_text(WRAPPER.format("1 / 0"))
    assert reader_of_text(share, "bad.py", "good.py", plugin("one")) == "one"
    assert "bad.py was left out" in caplog.text and "good.py" not in caplog.text


def test_a_plugin_keeps_a_name_that_a_later_built_in_has_taken(share):
    assert reader_of_text(share, plugin("subtitles")) == "subtitles"


def test_a_plugin_file_imports_a_module_beside_it_in_workers_too(share):
    Path("mine").mkdir()
    Path("mine/words_of_mine.py").write_text("WORD = 'Beside'")
    Path(plugin("one", "__import__('words_of_mine').WORD")).rename("mine/one.py")
    assert "Beside" in cli("extract", share.write("a.txt", "A"), "--plugin", "mine/one.py").stdout


def test_a_bug_is_called_a_bug_and_its_place_is_shown(share):
    path, flag = share.write("a.txt", "Apples"), ("--plugin", plugin("buggy", "{}['missing']"))
    [job] = lines("ingest", share, "--json", *flag, status=3)
    [found] = job["failures"][0]["diagnostics"]
    assert found["code"] == "extraction.bug" and "KeyError: 'missing'" in found["message"]
    for done in (
        cli("extract", path, *flag, status=3),
        cli("plugins", "check", "buggy", path, *flag, status=3),
        cli("explain", path),
    ):
        assert 'buggy.py", line 9, in extract' in done.stdout + done.stderr


class Tabular:
    info = ExtractorInfo(name="tabular", version="1", media_types=("text/plain",))
    last_row = ("3", "4")

    def extract(self, source):
        out = DocumentBuilder(source, self.info)
        out.table([["1", "2"], ["3", "4"]], header=["a", "b"])
        whole = out.build(confidence=1)  # The schema has a float here.
        return replace(whole, tables=(replace(whole.tables[0], rows=[["1", "2"], self.last_row]),))


def test_an_int_for_a_float_is_no_fault_and_a_short_row_is_named(share):
    extractor, sample = Tabular(), share.write("a.txt", "Apples")
    check_extractor(extractor, sample)
    extractor.last_row = ("3",)
    with pytest.raises(AssertionError, match=r"2 columns, and 1 cells in rows\[1\], \['3'\]"):
        check_extractor(extractor, sample)
