"""Names as other systems store them, and as people type them."""

import os
import unicodedata
from pathlib import Path

import pytest

from kontextual import Workspace
from tests.support import cli, lines, zipped

LATIN = os.fsdecode(b"Geh\xe4lter")


def spelled(form, text):
    return unicodedata.normalize(form, text)


@pytest.mark.parametrize(("stored", "typed"), [("NFD", "NFC"), ("NFC", "NFD")])
def test_a_typed_path_finds_a_name_that_is_stored_in_another_form(workspace, share, stored, typed):
    folder = share / spelled(typed, "Gehälter")
    real = share.write(spelled(stored, "Gehälter/") + spelled(typed, "März.txt"), "Wages")
    share.write(spelled(stored, "Bücher.zip"), zipped({spelled(stored, "Größe.txt"): "Size"}))
    file = folder / spelled(stored, "März.txt")

    assert len(workspace.preview(share, exclude=spelled(typed, "GEHÄLTER/")).read) == 1
    assert len(workspace.preview(share, include=spelled(typed, "Gehälter/*")).read) == 1
    assert workspace.ingest(folder).sources == (real.parent.as_uri(),)
    workspace.ingest(share)
    assert workspace.asset(file).document.text == "Wages"
    assert workspace.asset(spelled(typed, f"{share.path}/Bücher.zip!/Größe.txt")).parent_id
    assert len(workspace.search("wages", path=folder)) == 1
    real.unlink()
    real.parent.rmdir()
    workspace.ingest(share)
    assert workspace.explain(file).status == "deleted"


@pytest.mark.slow
def test_a_name_that_is_not_utf_8_ends_in_no_traceback(share):
    root = share / LATIN
    good = share.write(f"{LATIN}/{LATIN}.txt", "Wages")
    share.write(f"{LATIN}/{LATIN}.zip", zipped({"empty.txt": ""}))
    ledger = "--workspace", f"{LATIN}-ledger"
    cli("ingest", root, "--queue", "--actor", LATIN, *ledger)
    cli("work", *ledger)
    for command in (("show", good), ("explain", good), ("explain", root / "new"), ("status",)):
        assert lines(*command, "--json", *ledger)
    assert "Geh\\xe4lter.txt" in cli("list", *ledger).stdout
    for command in (
        ("show", root / "absent"),
        ("ingest", root / "absent"),
        ("jobs", "show", LATIN),
    ):
        [answer] = lines(*command, "--json", *ledger, status=1)
        assert "Geh\\xe4lter" in answer["error"]["message"]
    cli("ingest", root, "--exclude", LATIN, "--json", *ledger, status=1)
    cli("export", "--format", "markdown", "--output", LATIN, *ledger)

    for path in root.iterdir():
        path.unlink()
    [job] = lines("ingest", root, "--json", *ledger, status=3)
    assert "Geh\\xe4lter" in job["diagnostics"][0]["message"]
    cli("ingest", root, "--queue", *ledger)
    root.rmdir()
    assert "does not exist" in cli("work", *ledger, status=1).stdout


def test_no_two_assets_are_exported_to_one_file(share):
    share.write("z.zip", zipped({"r.txt": "Member", "r.txt;2": "Odd"}))
    share.write("z.zip!/r.txt", "Real")
    with Workspace() as workspace:
        workspace.ingest(share)
        for _ in range(2):
            assert workspace.export_markdown("out") == 4
    texts = [path.read_text().strip() for path in Path("out/z.zip!").iterdir()]
    assert sorted(texts) == ["Member", "Odd", "Real"]
