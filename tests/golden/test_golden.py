"""What each reader makes of the project's own samples is on record, with the reader's version.

Users' files are read again only when that version changes. So after a change to what a reader
gives, raise its version, run `pytest tests/golden --rewrite=READER` and read the difference.
"""

import json
from collections import defaultdict
from pathlib import Path
from types import SimpleNamespace

import msgspec
import pytest

from kontextual import Workspace
from kontextual.plugin.registry import Registry
from kontextual_plugins.extractors.markdown import Markitect
from kontextual_plugins.extractors.markdown.markitect import PROBE
from kontextual_plugins.extractors.notebook import OneNote
from tests.formats import test_markitect
from tests.formats.samples import EXTRA, FOLDERS, HAS_EXTRA, NO_SAMPLES, ROOT
from tests.formats.support import extract
from tests.formats.test_archive_extra import PASSWORD

OUTPUTS = Path(__file__).parent / "outputs"
LOCKED = ROOT / "tests/formats/locked/cellar.doc"
SECTION = "# Monday\n\n1. Prune\n\n| Row | Trees |\n|---|---|\n| A | 12 |\n"


@pytest.fixture(scope="module")
def outputs(tmp_path_factory):
    """For each reader, its version and its documents by the path of their sample."""
    found = defaultdict(dict)
    passwords = tmp_path_factory.mktemp("golden") / "passwords.txt"
    passwords.write_text(PASSWORD, "utf-8")
    for path, document in [*ingested(passwords), *from_recorded_answers()]:
        reader = document.extractor
        found[reader.name]["version"] = reader.version
        found[reader.name].setdefault("samples", {})[path] = readable(document)
    for file in () if HAS_EXTRA else OUTPUTS.glob("*.json"):  # Those stay as they are on record.
        before = recorded(file.stem)
        for path, document in before["samples"].items():
            if path.startswith(EXTRA):
                found[file.stem].setdefault("version", before["version"])
                found[file.stem].setdefault("samples", {})[path] = document
    return found


def ingested(passwords):
    with Workspace.in_memory(workers=1) as workspace:
        settings = {"exclude": NO_SAMPLES, "extractors": {".md": "commonmark"}}
        workspace.ingest(*FOLDERS, LOCKED, password_file=passwords, **settings)
        for asset in sorted(workspace.assets(), key=lambda asset: asset.uri):
            yield asset.uri.removeprefix(ROOT.as_uri() + "/"), asset.document


def from_recorded_answers():
    """Only OneNote writes its format, and no registry has markitect-tool.

    So these two readers are held to what they make of a given answer of their library.
    """
    with pytest.MonkeyPatch.context() as patch:
        test_markitect.install(patch, {"tokens": test_markitect.probe_tokens(4)})
        yield "recorded tokens", extract(Markitect(), PROBE).document
        if HAS_EXTRA:
            section = SimpleNamespace(page_count=1, markdown=lambda **_: SECTION)
            patch.setattr("onenote.read_section", lambda _: section)
            yield f"{EXTRA}: a recorded section", extract(OneNote(), b"a section").document


def readable(document):
    """A line for each block and row, without offsets, so that a difference is small and clear."""
    fields = json.loads(msgspec.json.encode(document))
    fields["extractor"] = fields["extractor"]["metadata"]
    text = fields.pop("text")
    for block in fields["blocks"]:
        block["text"] = text[block.pop("start") : block.pop("end")]
    for key in "blocks", "tables", "links", "unsupported":
        fields[key] = [one_line(entry) for entry in fields[key]]
    return fields | {"characters": len(text)}


def one_line(entry):
    return ", ".join(f"{key}={value!r}" for key, value in entry.items() if value not in (None, []))


def recorded(reader):
    file = OUTPUTS / f"{reader}.json"
    return json.loads(file.read_bytes()) if file.exists() else {"version": None, "samples": {}}


def changed_under_one_version(before, now):
    """The samples whose bytes and reader's version are as they were, but not their document."""
    pairs = ((path, old, now["samples"].get(path)) for path, old in before["samples"].items())
    return [
        path
        for path, old, new in pairs
        if before["version"] == now["version"] and new and old["source"] == new["source"]
        if old != new
    ]


def test_a_reader_whose_output_changes_has_a_new_version(outputs):
    changed = {
        name: changed_under_one_version(recorded(name), now) for name, now in outputs.items()
    }
    assert {name: paths for name, paths in changed.items() if paths} == {}


def test_every_output_is_on_record(outputs, request):
    asked = request.config.getoption("--rewrite", "").split(",")
    for name, now in outputs.items():
        if {name, "all"} & {*asked} and not changed_under_one_version(recorded(name), now):
            text = json.dumps(now, indent=1, ensure_ascii=False) + "\n"
            (OUTPUTS / f"{name}.json").write_bytes(text.encode())
    names = {*outputs, *(file.stem for file in OUTPUTS.glob("*.json"))}
    assert {name: outputs.get(name) for name in names} == {name: recorded(name) for name in names}


def test_every_built_in_reader_has_a_sample(outputs):
    plugins = Registry.discover().plugins
    readers = {p.name for p in plugins if (p.kind, p.package) == ("extractor", "kontextual")}
    assert readers - set(outputs) == set()


def test_a_change_counts_only_under_the_same_version_and_bytes():
    def record(version, source, title):
        return {"version": version, "samples": {"a.rtf": {"source": source, "title": title}}}

    before = record("1", "bytes", "Old")
    assert changed_under_one_version(before, record("1", "bytes", "New")) == ["a.rtf"]
    assert changed_under_one_version(before, record("2", "bytes", "New")) == []
    assert changed_under_one_version(before, record("1", "other bytes", "New")) == []
