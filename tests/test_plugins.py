"""Plugins, as their authors and their users meet them."""

import os
import shutil
import subprocess
import sys
import threading
from importlib.util import find_spec
from pathlib import Path

import pytest
from msgspec.structs import replace

from kontextual import (
    Diagnostic,
    DocumentBuilder,
    ExtractorInfo,
    KontextualError,
    ValidatorInfo,
    Workspace,
)
from kontextual.plugin.registry import Registry
from kontextual.testing import check_connector, check_extractor
from kontextual_plugins.connectors.local import LocalFiles
from tests.formats.test_database import harvest_access
from tests.formats.test_mail_outlook import STORE, WINMAIL
from tests.formats.test_sheets_xlsb import record, row, xlsb
from tests.formats.test_sheets_xml2003 import WORKBOOK
from tests.support import ROOT, SAMPLES, SCRIPTED, cli, codes, lines, require

PLUGIN = Path(SCRIPTED).read_text()


def install(package, monkeypatch):
    """Into a folder that only this test's commands import from."""
    command = ["pip", "install", "-q", "--no-deps", "--no-build-isolation", "--no-index"]
    subprocess.run([sys.executable, "-m", *command, "--target", "site", package], check=True)
    monkeypatch.setenv("PYTHONPATH", os.path.abspath("site"))


def run_its_tests(package):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"]
    subprocess.run(command, cwd=package, check=True)


def listed(*arguments):
    return {plugin["name"]: plugin for plugin in lines("plugins", "list", "--json", *arguments)}


@pytest.mark.slow
def test_a_new_plugin_installs_passes_its_checks_and_ingests(monkeypatch):
    cli("plugins", "new", "field-notes", "--extension", ".XYZ")
    run_its_tests("field-notes")
    install("./field-notes", monkeypatch)
    cli("plugins", "check", "field-notes", "field-notes/sample.xyz")
    cli("ingest", "field-notes/sample.xyz")
    assert lines("export")[0]["provenance"]["extractor"] == "field-notes"
    for name in ("field-notes", "../up", "pdf"):
        assert (
            "plugin.invalid_name"
            in cli("plugins", "new", name, "--extension", "x", status=1).stderr
        )


@pytest.mark.slow
def test_the_calendar_example_installs_and_ingests(monkeypatch):
    shutil.copytree(ROOT / "plugins" / "kontextual-ical", "ical")
    run_its_tests("ical")
    install("./ical", monkeypatch)
    assert listed()["ical"]["package"] == "kontextual-ical"
    cli("plugins", "check", "ical", "ical/sample.ics")
    cli("ingest", "ical/sample.ics")
    assert lines("export")[0]["document"]["title"] == "Harbour Orchard"


@pytest.mark.parametrize("name", ["lib/acts.py", "acts"])
def test_a_file_or_module_from_the_config_gets_its_options(share, monkeypatch, name):
    Path("lib").mkdir()
    Path("lib/acts.py").write_text(PLUGIN)
    monkeypatch.setenv("PYTHONPATH", os.path.abspath("lib"))
    Path("kontextual.toml").write_text(f"plugins = ['{name}']\n[options.scripted]\nsuffix = '!'")
    assert cli("extract", share.write("a.act", "Apples")).stdout == "Apples!\n"


def test_a_stray_module_is_only_a_text_file(share):
    for name in ("json.py", "hashlib.py", "msgspec.py", "sitecustomize.py"):
        share.write(name, "open('RAN', 'w')")
    assert "4 succeeded" in cli("ingest", ".", cwd=share).stdout
    assert not (share / "RAN").exists()


def test_a_plugin_can_override_a_built_in_and_be_disabled(share):
    Path("own.py").write_text(PLUGIN.replace('".act"', '".md"'))
    path = share.write("a.md", "# Title")
    for disabled, extractor in (([], "scripted"), (["scripted"], "commonmark")):
        Path("kontextual.toml").write_text(f"plugins = ['own.py']\ndisable = {disabled}")
        assert lines("extract", path, "--json")[0]["extractor"]["name"] == extractor
    assert "disabled" in listed()["scripted"]["reason"]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("import ctypes", "import absent_library", "absent_library"),
        ("import ctypes", "raise SystemExit(5)", "SystemExit"),
        ("def kontextual_extractors()", "def kontextual_extractors(registry)", "registry"),
        ("def kontextual_extractors()", "def kontextual_extractor()", "is not a hook"),
        ("@hookimpl", "", "@hookimpl"),
        ("return [Scripted()]", "return Scripted()", "must return a list"),
        ("return [Scripted()]", "return [Scripted]", "an instance"),
        ('name="scripted"', 'name="text"', "duplicate name"),
    ],
)
def test_a_broken_plugin_is_reported_by_name_and_harms_nothing(share, old, new, words):
    Path("broken.py").write_text(PLUGIN.replace(old, new))
    share.fill(1)
    done = cli("ingest", share, "--plugin", "broken.py")
    assert "1 succeeded" in done.stdout
    assert "broken.py" in done.stderr and words in done.stderr


def test_a_plugin_that_breaks_does_not_undo_its_work_and_one_that_is_removed_does(share):
    share.write("a.act", "unsure")
    for source in (PLUGIN, "import absent_library"):
        Path("own.py").write_text(source)
        assert "1 quarantined" in cli("ingest", share, "--plugin", "own.py", status=3).stdout
    Path("kontextual.toml").write_text("[options.scripted]")
    done = cli("ingest", share)
    assert "1 succeeded" in done.stdout and "scripted, which is no plugin" in done.stderr


class Notes:
    info = ExtractorInfo(name="notes", version="1", media_types=("text/x-notes",))

    def extract(self, source):
        document = DocumentBuilder(source, self.info)
        document.paragraph(source.text())
        return document.build()


def test_an_object_that_a_worker_cannot_rebuild_is_refused_at_once():
    class Homebound(Notes):
        def __reduce__(self):
            return __import__, ("only_here",)

    locked = Notes()
    locked.lock = threading.Lock()
    for plugin in (locked, Homebound()):
        with pytest.raises(KontextualError) as caught:
            Workspace.in_memory(plugins=[plugin])
        assert caught.value.diagnostic.code == "plugin.not_portable"


def test_a_validator_can_refuse_and_its_own_fault_trusts_nothing(share):
    class Strict:
        info = ValidatorInfo(name="strict", version="1")

        def validate(self, document):
            return {"Fine": [], "Secret": [Diagnostic("own.secret", "No.")]}[document.text]

    for text in ("Fine", "Secret", "Unforeseen"):
        share.write(f"{text}.txt", text)
    with Workspace.in_memory(plugins=[Strict()]) as workspace:
        assert codes(workspace, workspace.ingest(share)) == {
            "Fine.txt": ("succeeded",),
            "Secret.txt": ("quarantined", "own.secret"),
            "Unforeseen.txt": ("quarantined", "validation.error"),
        }


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda d: replace(d, title=str(os.getpid())), "not deterministic"),
        (lambda d: replace(d, text=d.text + " more"), "lies in no block"),
        (lambda d: replace(d, source=replace(d.source, size=1)), "checksum"),
        (lambda d: d.text[3] and d, "should raise ExtractionError"),
        (lambda d: d if d.source.size != 1 else os.abort(), "crashed"),
    ],
)
def test_the_suite_finds_each_breach(share, spoil, words):
    class Faulty(Notes):
        def extract(self, source):
            return spoil(super().extract(source))

    with pytest.raises(AssertionError, match=words):
        check_extractor(Faulty(), share.write("a.notes", "Apples and pears"))


def test_a_sink_is_not_checked_as_if_it_were_a_missing_extractor(share):
    said = cli("plugins", "check", "sql", share.write("a.txt", "Apples"), status=2).stderr
    assert "can be checked, not the sink sql" in said


# "locked" gives only renditions, which need the other readers, and only OneNote writes its format.
@pytest.mark.parametrize(
    "extractor",
    [e for e in Registry.discover().all("extractor") if e.info.name not in ("locked", "onenote")],
    ids=lambda extractor: extractor.info.name,
)
@pytest.mark.slow
def test_the_built_in_extractors_keep_the_contract(extractor, share):
    talk = (ROOT / "tests/formats/fixtures/legacy/talk.fodp").read_text("utf-8")
    own = {
        "placeholder": ("a.vsd", b"\xd0\xcf\x11\xe0" * 9),
        "libreoffice": ("a.pages", b"\1\2" * 9),
        "odg": ("a.fodg", talk.replace("office:presentation>", "office:drawing>")),
        "emlx": ("a.emlx", b"19\nSubject: Rota\n\nCox\n"),
        "pst": ("a.pst", STORE),
        "tnef": ("a.tnef", WINMAIL),
        "image": ("a.gif", b"GIF89a\1\0\1\0"),
        "xml2003": ("a.xml", WORKBOOK),
        "xlsb": ("a.xlsb", xlsb(row(0, record(6, 0, 0, "Apples")))),
    }
    name, extensions = extractor.info.name, extractor.info.extensions
    if name in ("7z", "rar", "vsdx", "access", "dbf", "parquet", "pst", "tnef"):
        require(find_spec("rars"), "The formats extra is not installed.")
    if name == "access":
        own[name] = "a.accdb", harvest_access()
    for folder in SAMPLES, ROOT / "tests/formats":
        if samples := [p for p in folder.rglob("*.*") if p.suffix in extensions]:
            break
    check_extractor(extractor, *([share.write(*own[name])] if name in own else samples))


def test_the_local_connector_keeps_the_contract_and_a_careless_one_does_not(share):
    class Careless(LocalFiles):
        def list(self, scan):
            return [replace(item, token="") for item in super().list(scan)]

    share.fill(2, "deep/ü {}.txt")
    check_connector(LocalFiles(), share, lambda: share.write("deep/ü 0.txt", "Edited"))
    with pytest.raises(AssertionError, match="No token changed"):
        check_connector(Careless(), share, lambda: share.write("deep/ü 0.txt", "Again"))
