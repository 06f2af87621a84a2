"""One file has one URI, however its path is typed."""

import os
from pathlib import Path

import pytest
import win32api

from kontextual import Scan, decode_path, encode_path
from kontextual.model.uri import resolve_link, to_path, to_uri
from kontextual.system import paths
from kontextual_plugins.connectors.local import LocalFiles
from tests.support import cli, counts, lines, zipped
from tests.windows.support import junction, rename_case

VERBATIM = "\\\\?\\"


@pytest.mark.parametrize(
    ("typed", "uri", "path"),
    [
        (r"c:\Plans\a b#1.txt", "file:///C:/Plans/a%20b%231.txt", r"C:\Plans\a b#1.txt"),
        ("C:/Plans/./old/../ä.txt", "file:///C:/Plans/%C3%A4.txt", r"C:\Plans\ä.txt"),
        ("C:\\", "file:///C:", "C:\\"),
        (r"\\?\c:\Plans\aux.txt", "file:///C:/Plans/aux.txt", r"C:\Plans\aux.txt"),
        ("file:///c%3A/Plans/", "file:///C:/Plans", r"C:\Plans"),
        ("file://localhost/C:/Plans", "file:///C:/Plans", r"C:\Plans"),
        (r"\\Files\Team\A.txt", "file://files/team/A.txt", r"\\files\team\A.txt"),
        (r"\\?\UNC\Files\Team\A.txt", "file://files/team/A.txt", r"\\files\team\A.txt"),
        ("//files/team/", "file://files/team", r"\\files\team"),
        ("file:////FILES/team/A.txt", "file://files/team/A.txt", r"\\files\team\A.txt"),
        ("file:///C:/a.zip!/in/b.txt", "file:///C:/a.zip!/in/b.txt", r"C:\a.zip!/in/b.txt"),
    ],
)
def test_paths_and_uris(typed, uri, path):
    assert (to_uri(typed, look=False), to_path(uri)) == (uri, path)


def test_every_spelling_is_the_same_source(workspace, share):
    file = share.write("Long Folder Name/Annual Report.txt", "Apples")
    folder = str(file.parent)
    spellings = [
        *(folder, folder.upper(), folder.lower().replace("\\", "/"), VERBATIM + folder.lower()),
        *(r"SHARE\long folder name" + "\\", win32api.GetShortPathName(folder)),
        file.parent.as_uri().lower(),
    ]
    for spelling in spellings:
        assert workspace.ingest(spelling).sources == (file.parent.as_uri(),)
        assert workspace.asset(spelling.rstrip("\\") + "/annual report.txt").uri == file.as_uri()
    assert len(list(workspace.changes())) == 1


def test_a_member_is_found_by_either_slash(workspace, share):
    share.write("Box.zip", zipped({"in/a.txt": "Apples"}))
    workspace.ingest(share)
    for typed in (r"share\box.zip!\in\a.txt", r"share\Box.zip!/in/a.txt"):
        assert workspace.asset(typed).document.text == "Apples"


def test_a_rename_of_the_case_alone_is_a_move(workspace, share):
    file = share.write("plans/report.txt", "Apples")
    share.write("plans/box.zip", zipped({"In.txt": "Pears"}))
    workspace.ingest(share)
    before = workspace.asset(file).asset_id
    rename_case(file, "Report.txt")
    assert counts(workspace.ingest(share)) == {"succeeded": 1, "skipped": 1, "moved": 1}
    rename_case(file.parent, "Plans")
    workspace.ingest(share)
    assert [change.op for change in workspace.changes()] == ["upsert"] * 3 + ["move"] * 4
    assert share.name(workspace.asset(before).uri) == "Plans/Report.txt"
    assert share.texts(workspace)["Plans/box.zip!/In.txt"] == "Pears"


def test_a_source_that_is_renamed_in_case_alone_stays_one_source(workspace, share):
    share.write("a.txt", "Apples")
    workspace.ingest(share)
    renamed = rename_case(share.path, "SHARE")
    assert counts(workspace.ingest(renamed)) == {"skipped": 1}
    assert workspace.asset(renamed / "a.txt").document.text == "Apples"


def test_long_paths_and_names_that_only_other_systems_make(workspace, share):
    deep = "/".join(["a folder with a long name"] * 14)
    names = [f"{deep}/far.txt", "aux.txt", "ends in a dot./a.txt"]
    for name in names:
        path = Path(VERBATIM + str(share.path), name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(name)
    workspace.ingest(share)
    assert {decode_path(k): text for k, text in share.texts(workspace).items()} == {
        n: n for n in names
    }
    assert counts(workspace.ingest(share / deep)) == {"skipped": 1}
    cli("export", "--format", "markdown", "--output", "out")
    assert names[0] in Path(VERBATIM + os.path.abspath(f"out/{names[0]}.md")).read_text()


@pytest.mark.parametrize("name", ["caf\udce9.txt", "half \ud83d.txt", "ä😀.txt"])
def test_names_that_are_no_unicode_survive(name):
    assert decode_path(encode_path(name)) == name


def test_links_to_drives_and_shares_are_resolved():
    base = "file:///C:/Plans/a.docx"
    for target in (r"c:\Plans\b c.xlsx", "file:///C:\\Plans\\b%20c.xlsx", "b c.xlsx"):
        assert resolve_link(base, target) == "file:///C:/Plans/b%20c.xlsx"
    assert resolve_link(base, r"file:///\\Files\Team\b.xlsx") == "file://files/team/b.xlsx"


def test_a_share_is_listed_and_read(workspace):
    """`.ci/windows` maps this one to a local folder."""
    if not (place := os.environ.get("MAPPED_SHARE")):
        pytest.skip("No share is mapped.")
    Path(place, "On A Share.txt").write_text("Apples")
    root, connector = to_uri(place, look=False), LocalFiles()
    [item] = [e for e in connector.list(Scan(root, lambda *_: None)) if hasattr(e, "token")]
    assert (item.uri, connector.read(item, 100)[0]) == (f"{root}/On%20A%20Share.txt", b"Apples")
    workspace.ingest(place)
    assert [asset.document.text for asset in workspace.assets()] == ["Apples"]


def test_a_question_cannot_make_it_look_at_another_machine(workspace, share, monkeypatch):
    share.write("a.txt", "Apples")
    workspace.ingest(share)
    for looks in ("resolved", "as_spelled", "unlimited"):
        monkeypatch.setattr(paths, looks, lambda *path: pytest.fail(f"It looked at {path}"))
    for typed in (r"\\other\share", "file://other/share", r"\\?\GLOBALROOT\Device\Mup\other\ä"):
        assert workspace.retrieve("apples", path=typed) == []


def test_a_junction_is_a_link(workspace, share, tmp_path):
    share.write("real/a.txt", "Apples")
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "elsewhere/b.txt").write_text("Beans")
    junction(share / "again", share / "real")
    junction(share / "real/up", share.path)
    junction(share / "out", tmp_path / "elsewhere")
    job = workspace.ingest(share)
    reasons = {
        share.name(i.uri): i.diagnostics[0].code
        for i in workspace.items(job.job_id)
        if i.diagnostics
    }
    assert reasons == dict.fromkeys(["again", "real/up", "out"], "source.link_skipped")
    assert share.texts(workspace) == {"real/a.txt": "Apples"}
    workspace.ingest(share, follow_symlinks=True)
    assert share.texts(workspace) == {"real/a.txt": "Apples", "out/b.txt": "Beans"}


def test_an_export_avoids_what_windows_forbids(share):
    names = ["CON", "nul.txt", "Com1 .txt", 'Re: a<b>|"c"?*.txt', "dots../a.txt", "C:/b.txt"]
    names += ["A.txt", "a.txt"]
    share.write("box.zip", zipped({name: f"Text {n}" for n, name in enumerate(names)}))
    cli("ingest", share, status=None)
    cli("export", "--format", "markdown", "--output", "out")
    written = [path for path in Path("out").rglob("*") if path.is_file()]
    assert len(written) == len(lines("export")) > len(names) - 1
    for name in {part for path in written for part in path.parts}:
        assert not Path(name).is_reserved()
        assert name[-1] not in ". " and not set(name) & set('<>:"|?*')
    assert not any(b"\r" in path.read_bytes() for path in written)


def test_an_export_does_not_write_through_a_junction(share, tmp_path):
    share.write("sub/a.txt", "Apples")
    cli("ingest", share)
    for name in ("out", "elsewhere"):
        (tmp_path / name).mkdir()
    junction(tmp_path / "out/sub", tmp_path / "elsewhere")
    done = cli("export", "--format", "markdown", "--output", "out", status=1)
    assert "It is a link" in done.stderr and not os.listdir("elsewhere")
