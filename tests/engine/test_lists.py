"""Lists are filtered and paged in the ledger."""

from datetime import UTC, datetime

import pytest
from msgspec.structs import replace

from kontextual import KontextualError
from tests.support import cli, lines, zipped


def paged(method, **filters):
    """Every item, two at a time."""
    items, cursor = [], None
    while True:
        page = method(cursor=cursor, limit=2, **filters)
        assert len(page.items) == 2 or not page.next
        items += page.items
        if not (cursor := page.next):
            return items


def test_assets_by_path_type_state_and_time(anywhere, share):
    for name in ("a/1.txt", "a/2.md", "a/3.txt", "a.txt", "ab/4.txt", "gone.txt", "spoiled.txt"):
        share.write(name, name)
    share.write("z/copy.txt", "a.txt")
    share.write("a/box.zip", zipped({"in.md": "In"}))
    anywhere.ingest(share, identity="content-digest")
    between = datetime.now(UTC)
    (share / "gone.txt").unlink()
    share.write("spoiled.txt", "")
    share.write("a/3.txt", "Edited")
    anywhere.ingest(share)

    def names(**filters):
        return [share.name(asset.uri) for asset in paged(anywhere.list_assets, **filters)]

    assert paged(anywhere.list_assets) == list(anywhere.summaries())
    inside = ["a/1.txt", "a/2.md", "a/3.txt", "a/box.zip", "a/box.zip!/in.md"]
    assert names(path=share / "a") == inside
    assert names(path=share / "a/box.zip") == inside[3:]
    assert names(path=share / "z") == ["z/copy.txt"]
    assert names(type="md") == names(type="text/markdown") == ["a/2.md", "a/box.zip!/in.md"]
    assert (names(state="stale"), names(state="deleted")) == (["spoiled.txt"], ["gone.txt"])
    assert names(since=between, state="current") == ["a/3.txt"]


def test_a_media_type_is_found_in_any_letter_case(anywhere, share):
    path, kind = share.write("a.txt", "Apples"), "application/vnd.ms-excel.sheet.macroEnabled.12"
    anywhere.ingest(path)
    anywhere.submit(path, replace(anywhere.asset(path).document, media_type=kind))
    assert len(anywhere.list_assets(type=kind).items) == 1
    assert len(anywhere.list_assets(type="xlsm").items) == 1


@pytest.mark.parametrize("method", ["list_assets", "problems"])
def test_a_cursor_with_a_null_character_is_the_callers_fault(anywhere, method):
    with pytest.raises(KontextualError, match="null character"):
        getattr(anywhere, method)(cursor="a\0 1")


def test_a_version_too_large_for_the_database_is_not_found(anywhere, share):
    anywhere.ingest(path := share.write("a.txt", "Apples"))
    with pytest.raises(KontextualError, match="has no version"):
        anywhere.asset(path, 2**64)


def test_a_page_does_not_shift_when_earlier_rows_go(anywhere, share):
    share.fill(6)
    anywhere.ingest(share)
    first = anywhere.list_assets(limit=3)
    (share / "0.txt").unlink()
    anywhere.ingest(share)
    second = anywhere.list_assets(cursor=first.next, limit=3)
    assert ([share.name(a.uri) for a in second.items], second.next) == (
        ["3.txt", "4.txt", "5.txt"],
        None,
    )


def test_a_folder_is_browsed_one_level_at_a_time(anywhere, share):
    for name in ("a/deep/1.txt", "a/~~~.txt", "a.txt", "b/2.txt", "c.txt"):
        share.write(name, name)
    share.write("box.zip", zipped({"in.txt": "In"}))
    share.write("empty.txt", "")
    anywhere.ingest(share)
    assert [entry.uri for entry in anywhere.browse().items] == [share.path.as_uri()]
    found = paged(anywhere.browse, folder=share)
    assert [(share.name(e.uri), getattr(e, "outcome", "folder")) for e in found] == [
        ("a.txt", "succeeded"),
        ("a", "folder"),
        ("b", "folder"),
        ("box.zip", "succeeded"),
        ("c.txt", "succeeded"),
        ("empty.txt", "quarantined"),
    ]


def test_jobs_by_state_kind_path_and_time(anywhere, share):
    share.write("a/bad.act", "corrupt")
    share.fill(3, "b/{}.txt")
    old = anywhere.ingest(share / "a", share / "b")
    between = datetime.now(UTC)
    new = [anywhere.ingest(share / "b").job_id for _ in range(3)][::-1]

    def ids(**filters):
        return [job.job_id for job in paged(anywhere.list_jobs, **filters)]

    assert (ids(), ids(since=between)) == ([*new, old.job_id], new)
    assert ids(path=share / "a", kind="ingest") == [old.job_id]
    assert len(ids(path=share / "b", kind="file")) == 3
    assert ids(state="failed") == ids(path=share / "a/bad.act") == [old.failures[0].job_id]
    with pytest.raises(KontextualError, match="no cursor"):
        anywhere.list_jobs(cursor="1; DROP TABLE jobs")


def test_problems_by_code_and_their_retry(anywhere, share):
    for number in range(3):
        share.write(f"{number}.act", f"corrupt {number}")
    share.write("sub/empty.txt", "")
    anywhere.ingest(share)
    assert anywhere.status().causes == {"extraction.corrupt": 3, "extraction.empty": 1}
    assert len(paged(anywhere.problems)) == 4
    assert len(paged(anywhere.problems, code="extraction.corrupt")) == 3
    [empty] = anywhere.problems(path=share / "sub").items
    [job] = anywhere.retry(code="extraction.empty")
    assert [item.uri for item in anywhere.items(job.job_id)] == [empty.uri]


def test_the_commands_take_the_filters(share):
    share.fill(2)
    share.write("empty.md", "")
    cli("ingest", share, status=3)
    assert len(lines("jobs", "list", "--since", "1h", "--json")) == 1
    assert lines("jobs", "list", "--since", "2999-01-01", "--json") == []
    assert "2026-03-01" in cli("jobs", "list", "--since", "lately", status=2).stderr
    assert len(lines("list", "--path", share / "0.txt", "--type", "txt", "--json")) == 1
    assert "empty.md" in cli("problems", "--code", "extraction.empty").stdout
