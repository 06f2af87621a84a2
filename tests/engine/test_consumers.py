"""Chunks, Markdown files and outside results."""

import hashlib
import os
from pathlib import Path

import pytest

from tests.support import counts, zipped


def test_chunks_carry_their_place_and_keep_their_ids(workspace, share):
    path = share.write("a.md", "# One\n\nFirst part.\n\n# Two\n\nSecond part.")
    workspace.ingest(share)
    one, two = workspace.chunks(100)
    assert (two.headings, two.locator.lines, two.uri) == (("Two",), (5, 7), path.as_uri())
    assert two.permissions == workspace.asset(path).permissions == two.sources[0].permissions
    path.write_text("# One\n\nFirst part.\n\nAnd more.\n\n# Two\n\nSecond part.")
    workspace.ingest(share)
    ids = [chunk.id for chunk in workspace.chunks(100)]
    assert ids[1] == two.id and ids[0] != one.id


def test_no_name_writes_outside_the_markdown_folder(workspace, share, tmp_path):
    names = [
        "../../up.txt",
        "/root.txt",
        "..\\back.txt",
        "a\x01.txt",
        "a\x02.txt",
        "n" * 300 + ".txt",
    ]
    share.write("box.zip", zipped({name: f"Text {n}" for n, name in enumerate(names)}))
    for name in ("a.txt", "a.txt.md/inner.txt", os.fsdecode(b"caf\xe9.txt")):
        share.write(name, "Text")
    workspace.ingest(share)
    before = set(tmp_path.rglob("*"))
    assert workspace.export_markdown("deep/er/out") == 10
    written = [path for path in set(tmp_path.rglob("*")) - before if path.is_file()]
    assert len(written) == 10
    assert all(path.is_relative_to(tmp_path / "deep/er/out") for path in written)
    assert Path("deep/er/out/a.txt.md").read_text() == "Text\n"


def outside_result(path, **changes):
    source = {"sha256": hashlib.sha256(path.read_bytes()).hexdigest(), "size": path.stat().st_size}
    made = {"extractor": {"name": "cloud-ocr", "version": "9"}, "depth": "text", "confidence": 0.9}
    return {"media_type": "text/plain", "text": "Recognised", "source": source} | made | changes


def test_an_outside_result_is_kept_until_the_file_changes(anywhere, share):
    path = share.write("scan.act", "corrupt")
    anywhere.ingest(share)
    assert anywhere.submit(path, outside_result(path), actor="service").state == "completed"
    made = anywhere.asset(path).provenance
    assert (made.extractor, made.actor) == ("cloud-ocr", "service")
    assert counts(anywhere.ingest(share)) == {"skipped": 1}
    path.touch()
    assert counts(anywhere.ingest(share)) == {"skipped": 1}
    assert [chunk.text for chunk in anywhere.chunks()] == ["Recognised"]
    path.write_text("Readable")
    anywhere.ingest(share)
    assert (anywhere.asset(path).document.text, anywhere.verify()) == ("Readable", [])


@pytest.mark.parametrize(
    ("fault", "code"),
    [
        ({"source": {"sha256": "0" * 64, "size": 6}}, "validation.checksum"),
        ({"text": " "}, "extraction.empty"),
        ({"blocks": [{"kind": "paragraph", "start": 0, "end": 99}]}, "validation.schema"),
        ({"extractor": None}, "validation.extractor"),
    ],
)
def test_a_refused_result_leaves_the_asset_alone(workspace, share, fault, code):
    path = share.write("a.txt", "Apples")
    workspace.ingest(share)
    job = workspace.submit(path, outside_result(path, **fault))
    assert (job.state, job.failures[0].diagnostics[0].code) == ("quarantined", code)
    assert [change.version for change in workspace.changes()] == [1]
