"""A first scan: every file gets a true outcome."""

import os
import socket
import stat

import pytest

from kontextual import AdapterUnavailableError, KontextualError, Workspace
from tests.support import SAMPLES, UNPRIVILEGED, cli, codes, counts, lines, parsed, zipped


def test_each_kind_of_file_gets_its_outcome(anywhere, share):
    share.write("good.TXT", "Apples")
    share.write("empty.txt", "")
    share.write("broken.docx", (SAMPLES / "handbook/press-house-procedure.docx").read_bytes()[:900])
    share.write("program.bin", bytes(range(256)) * 4)
    share.write("plan.vsd", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600))
    share.write("large.txt", "word " * 1000)
    job = anywhere.ingest(share, max_size="2KB")
    assert codes(anywhere, job) == {
        "good.TXT": ("succeeded",),
        "empty.txt": ("quarantined", "extraction.empty"),
        "broken.docx": ("failed", "extraction.corrupt"),
        "program.bin": ("skipped", "format.unsupported"),
        "plan.vsd": ("succeeded", "extraction.depth_unsupported"),
        "large.txt": ("failed", "source.too_large"),
    }
    assert job.state == "partially_completed"
    assert counts(job) == {
        "succeeded": 2,
        "skipped": 1,
        "failed": 2,
        "quarantined": 1,
        "new_problems": 3,
    }
    assert set(share.texts(anywhere)) == {"good.TXT", "plan.vsd"}
    assert anywhere.status().files == {"succeeded": 2, "skipped": 1, "failed": 2, "quarantined": 1}
    assert anywhere.verify() == []


def test_an_asset_has_permissions_provenance_and_an_audit_event(anywhere, share):
    share.write("a b.txt", "Apples").chmod(0o640)
    job = anywhere.ingest(share, actor="nightly", correlation_id="run-7")
    [asset] = anywhere.assets()
    assert asset.uri == (share / "a b.txt").as_uri()
    assert (asset.permissions.owner, asset.permissions.mode) == (share.path.owner(), "0640")
    made = asset.provenance
    assert (made.job_id, made.correlation_id, made.actor) == (job.job_id, "run-7", "nightly")
    assert (made.connector, made.extractor) == ("local", "text")
    assert made.source_sha256 == asset.document.source.sha256
    [event] = anywhere.history(asset.asset_id[:8]).events
    assert (event.event, event.actor) == ("asset.ingest.create", "nightly")
    assert job.assets == (asset.asset_id,)


def test_the_sample_corpus_is_read_whole(anywhere):
    job = anywhere.ingest(SAMPLES)
    assert counts(job) == {"succeeded": sum(path.is_file() for path in SAMPLES.rglob("*"))}
    assert {asset.document.depth for asset in anywhere.assets()} <= {"text", "structure"}


@pytest.mark.parametrize(
    ("script", "code"),
    [
        ("blank", "extraction.empty"),
        ("no-checksum", "validation.checksum"),
        ("wrong-checksum", "validation.checksum"),
        ("no-extractor", "validation.extractor"),
        ("wrong-span", "validation.schema"),
        ("wrong-field", "validation.schema"),
        ("wrong-type", "validation.schema"),
        ("unsure", "validation.low_confidence"),
    ],
)
def test_output_that_cannot_be_trusted_is_quarantined(workspace, share, script, code):
    job = workspace.ingest(share.write("file.act", script))
    assert (job.state, codes(workspace, job)) == (
        "quarantined",
        {"file.act": ("quarantined", code)},
    )
    assert list(workspace.assets()) == []


def test_a_bad_file_is_reported_again_without_being_parsed(anywhere, share):
    share.write("bad.act", "corrupt")
    assert counts(anywhere.ingest(share)) == {"failed": 1, "new_problems": 1}
    again = anywhere.ingest(share)
    assert (again.state, counts(again)) == ("failed", {"failed": 1})
    assert again.failures[0].diagnostics[0].code == "extraction.corrupt"
    assert parsed() == ["corrupt"]


def test_a_raised_limit_reads_only_the_files_that_it_stopped(workspace, share):
    share.write("large.act", "word " * 100)
    share.write("small.act", "word")
    workspace.ingest(share, max_size=100)
    assert counts(workspace.ingest(share)) == {"succeeded": 1, "skipped": 1}


def test_ignore_rules(workspace, share):
    hidden = [".env", ".git/config.txt", "~$report.docx", "a.txt~", "b.crdownload", "Thumbs.db"]
    for name in [*hidden, "keep.txt", "notes.MD", "drafts/x.txt", "deep/drafts/y.txt"]:
        share.write(name, name)
    assert set(codes(workspace, workspace.ingest(share, exclude=["drafts/"]))) == {
        "keep.txt",
        "notes.MD",
    }
    assert set(codes(workspace, workspace.ingest(share, include="*.md"))) == {"notes.MD"}
    assert len(codes(workspace, workspace.ingest(share, default_ignores=False))) == 10


def test_odd_entries_neither_hang_nor_stop_a_scan(anywhere, share, tmp_path):
    share.write("plain.txt", "Plain")
    share.write(os.fsdecode(b"caf\xe9 100%!.txt"), "Latin name")
    share.write("line\nbreak.txt", "Two lines")
    (tmp_path / "secret.txt").write_text("Outside")
    os.mkfifo(share / "pipe")
    for name, target in {
        "loop": ".",
        "self": "self",
        "out": "../secret.txt",
        "twin": "plain.txt",
    }.items():
        (share / name).symlink_to(target)
    with socket.socket(socket.AF_UNIX) as server:
        server.bind("share/socket")
        job = anywhere.ingest(share)
    assert counts(job) == {"succeeded": 4, "skipped": 5}
    assert share.texts(anywhere) == {
        "plain.txt": "Plain",
        "twin": "Plain",
        "caf%E9%20100%25%21.txt": "Latin name",
        "line%0Abreak.txt": "Two lines",
    }
    anywhere.ingest(share, follow_symlinks=True)
    assert share.texts(anywhere)["out"] == "Outside"


def test_what_may_not_be_read_is_quarantined_or_kept(share):
    for name in ("open.txt", "closed.txt", "vault/inner.txt"):
        share.write(name, name)
    (share / "closed.txt").chmod(0)
    [job] = lines("ingest", share, "--json", prefix=UNPRIVILEGED, status=3)
    assert job["failures"][0]["diagnostics"][0]["code"] == "source.permission_denied"
    assert job["counts"]["quarantined"] == 1

    (share / "closed.txt").chmod(0o600)
    (share / "vault").chmod(0)
    assert "vault could not be listed" in cli("ingest", share, prefix=UNPRIVILEGED, status=3).stdout
    share.path.chmod(0)
    assert "denied" in cli("ingest", share, prefix=UNPRIVILEGED, status=1).stdout
    share.path.chmod(0o700)
    (share / "vault").chmod(0o700)
    assert len(lines("export")) == 3


def test_the_workspace_is_private_and_never_ingests_itself(share):
    share.write("a.txt", "Apples")
    with Workspace(share / "ledger") as inside:
        assert counts(inside.ingest(share)) == {"succeeded": 1}
        modes = {stat.S_IMODE(path.stat().st_mode) for path in (share / "ledger").iterdir()}
        assert (stat.S_IMODE((share / "ledger").stat().st_mode), modes) == (0o700, {0o600})
        with pytest.raises(KontextualError, match="is the workspace"):
            inside.ingest(share / "ledger")


def test_content_decides_where_the_extension_lies(workspace, share):
    pdf = (SAMPLES / "reports/harvest-report-2024.pdf").read_bytes()
    share.write("report.docx", pdf)
    share.write("report", pdf)
    assert codes(workspace, workspace.ingest(share)) == {
        "report.docx": ("succeeded", "format.mislabelled"),
        "report": ("succeeded",),
    }
    assert {asset.document.media_type for asset in workspace.assets()} == {"application/pdf"}


def test_asking_for_an_unavailable_extractor_fails_at_once(workspace, share):
    if any(p.name == "markitect" and p.available for p in workspace.plugins()):
        pytest.skip("markitect-tool is installed.")
    with pytest.raises(AdapterUnavailableError) as caught:
        workspace.ingest(share, extractors={"md": "markitect"})
    assert caught.value.diagnostic.code == "adapter.unavailable"
    assert workspace.jobs() == []


def test_a_preview_changes_nothing(workspace, share):
    share.fill(3)
    workspace.ingest(share)
    (share / "0.txt").unlink()
    share.write("new.txt", "New")
    preview = workspace.preview(share)
    assert [*map(share.name, preview.read), *map(share.name, preview.missing)] == [
        "new.txt",
        "0.txt",
    ]
    assert (preview.unchanged, len(workspace.jobs())) == (2, 1)


def test_members_live_and_die_with_their_container(anywhere, share):
    inner = zipped({"deep.txt": "Deep"})
    members = {"a.txt": "One", "bad.act": "segfault", "in.zip": inner, "x.bin": bytes(range(256))}
    share.write("box.zip", zipped(members))
    job = anywhere.ingest(share)
    assert (counts(job), job.members.succeeded, job.members.failed) == ({"succeeded": 1}, 3, 1)
    box, deep = (
        anywhere.asset(share / "box.zip"),
        anywhere.asset(share / "box.zip!/in.zip!/deep.txt"),
    )
    assert anywhere.asset(deep.parent_id).parent_id == box.asset_id

    share.write("box.zip", zipped({"a.txt": "Two"}))
    anywhere.ingest(share)
    assert set(share.texts(anywhere)) == {"box.zip", "box.zip!/a.txt"}
    assert anywhere.asset(share / "box.zip!/a.txt").version == 2

    share.write("box.zip", zipped({"a.txt": "Two"})[:36])
    anywhere.ingest(share)
    assert [asset.stale for asset in anywhere.assets()] == [True, True]

    (share / "box.zip").unlink()
    anywhere.ingest(share, allow_deletes=True)
    assert (list(anywhere.assets()), anywhere.verify()) == ([], [])


def test_nested_containers_share_one_budget(workspace, share):
    nest = zipped({"core.txt": "Core"})
    for _ in range(4):
        nest = zipped({"in.zip": nest})
    share.write("deep.zip", nest)
    share.write("wide.zip", zipped({f"{n}.zip": zipped({"a": "A", "b": "B"}) for n in range(4)}))
    assert codes(workspace, workspace.ingest(share, max_depth=2, max_members=6)) == {
        "deep.zip": ("succeeded", "extraction.member_failed"),
        "wide.zip": ("failed", "source.too_large"),
    }


def test_a_very_long_path_is_stored(anywhere, share):
    name = "/".join(os.urandom(60).hex() + "é" * 60 for _ in range(14)) + "/a.md"
    share.write(name, "See [the other](b.md).")
    assert counts(anywhere.ingest(share)) == {"succeeded": 1}
    assert counts(anywhere.ingest(share)) == {"skipped": 1}
