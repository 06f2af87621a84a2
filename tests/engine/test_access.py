"""What a caller gets equals what the kernel lets them open."""

import grp
import io
import json
import os
import pwd
import random
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from kontextual import KontextualError, Workspace, decode_path
from tests.support import (
    SCRIPTED,
    UNPRIVILEGED,
    Folder,
    cli,
    exported,
    fed,
    lines,
    parsed,
    replay,
    require,
    zipped,
)

# Accounts that every Debian has. One test gives them further groups.
USERS, GROUPS = ["daemon", "bin", "sys", "games"], ["daemon", "bin", "audio", "video", "staff"]
OPENS = 'for file; do head -c0 "$file" 2>/dev/null && echo "$file"; done; true'


@pytest.fixture
def share():
    """Outside pytest's folder, which only its owner can enter."""
    require(os.geteuid() == 0 and shutil.which("setfacl"), "It takes root and setfacl.")
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        os.chmod(folder, 0o755)
        yield Folder(Path(folder).resolve() / "share")


def shuffle_rights(chance, path):
    shutil.chown(path, chance.choice(["root", *USERS]), chance.choice(GROUPS))
    subprocess.run(["setfacl", "-b", path], check=True)
    right = 1 if path.is_dir() else 4
    path.chmod(sum((right * (chance.random() < 0.75)) << shift for shift in (0, 3, 6)))
    if chance.random() < 0.4:
        named = [f"u:{chance.choice(USERS)}", f"g:{chance.choice(GROUPS)}", "m:"]
        entries = [f"{who}:{right * (chance.random() < 0.7)}" for who in named]
        subprocess.run(["setfacl", "-m", ",".join(entries), path], check=True)


def opened_by(user, paths):
    account = pwd.getpwnam(user)
    groups = os.getgrouplist(user, account.pw_gid)
    as_user = {"user": user, "group": account.pw_gid, "extra_groups": groups, "cwd": "/"}
    found = subprocess.check_output(["sh", "-c", OPENS, "sh", *paths], text=True, **as_user)
    return {Path(path).as_uri() for path in found.splitlines()}


def shown_to(workspace, who, paths):
    """The files that each way of asking gives."""

    def shows(path):
        try:
            return workspace.asset(path, principals=who).sources
        except KontextualError:
            return ()

    workspace.export(out := io.BytesIO(), principals=who)
    yield {s["uri"] for line in out.getvalue().splitlines() for s in json.loads(line)["sources"]}
    yield {asset.uri for asset in workspace.summaries(principals=who)}
    yield {asset.uri for asset in workspace.list_assets(principals=who, limit=500).items}
    yield {source.uri for path in paths for source in shows(path)}
    yield {chunk.uri for chunk in workspace.chunks(principals=who)}
    yield {hit.uri for hit in workspace.search("harvest", limit=500, principals=who)}
    texts = {workspace.asset(path).document.text for path in paths if shows(path)}
    for passages in (
        list(workspace.passages(principals=who)),
        workspace.retrieve("harvest", 50_000, principals=who),
    ):  # A file and a link to it give their passage once.
        assert {passage.text for passage in passages} == texts
        assert all(shows(decode_path(p.uri.removeprefix("file://"))) for p in passages)


@pytest.mark.parametrize("seed", range(3))
def test_callers_get_just_what_they_can_open(share, durable, monkeypatch, seed):
    chance = random.Random(seed)
    joined = {user: [grp.getgrnam(g).gr_gid for g in chance.sample(GROUPS, 2)] for user in USERS}
    monkeypatch.setattr(os, "getgrouplist", os.getgrouplist)  # It is put back afterwards.
    patch = f"os.getgrouplist = lambda user, own: [own, *{joined}.get(user, [])]"
    Path("accounts.py").write_text(Path(SCRIPTED).read_text() + patch)  # Workers load it too.
    folders = ["", "a/", "a/b/", "a/b/c/", "d/", "d/e/", "f/"]
    paths = [share.write(f"{f}{n}.act", f"Harvest {f} {n}") for f in folders for n in range(6)]
    places = [*paths, *(share / folder for folder in folders[1:])]
    for number, target in enumerate(chance.sample(paths, 4)):
        paths.append(share / chance.choice(folders) / f"link{number}.act")
        paths[-1].symlink_to(os.path.relpath(target, paths[-1].parent))
    seen = set()
    with Workspace(durable, plugins=["accounts.py"], workers=1) as workspace:
        for changed in (places, places[-6:]):
            for path in changed:
                shuffle_rights(chance, path)
            before = len(parsed())
            workspace.ingest(share)
            for user in USERS:
                expected = opened_by(user, paths)
                seen.add(len(expected))
                for found in shown_to(workspace, [user], paths):
                    assert found == expected
        assert len(parsed()) == before and len(seen) > 1
        assert replay(fed(workspace)) == exported(workspace) and workspace.verify() == []


def test_readers_name_a_group_only_where_any_member_would_pass(workspace, share):
    def readers(folder_mode, folder_group, mode):
        shutil.chown(path.parent, "root", folder_group)
        path.parent.chmod(folder_mode), path.chmod(mode)
        workspace.ingest(share)
        return workspace.asset(path).permissions.readers

    path = share.write("sub/a.txt", "Apples")
    shutil.chown(path, "root", "daemon")
    assert readers(0o755, "root", 0o644) == ("everyone",)
    assert readers(0o755, "root", 0o640) == ("group:daemon", "user:root")
    assert readers(0o750, "bin", 0o644) == ("group:bin", "user:root")
    assert readers(0o750, "bin", 0o640) == ("user:root",)


def test_a_reader_of_one_copy_learns_nothing_of_another(anywhere, share):
    share.write("a-secret/plan.md", "See [the staff](staff.txt) and [ours](../open/note.txt).")
    share.write("a-secret/staff.txt", "Salaries")
    share.write("a-secret/box.zip", zipped({"in.txt": "Inside"}))
    share.write("open/note.txt", "Note")
    (share / "a-secret").chmod(0o700)
    anywhere.ingest(share, identity="content-digest")
    shutil.copy(share / "a-secret/plan.md", share / "open")
    anywhere.ingest(share)

    who = {"principals": ["games"]}
    plan, note = share / "open/plan.md", share / "open/note.txt"
    answers = [list(anywhere.assets(**who)), list(anywhere.summaries(**who))]
    answers += [anywhere.list_assets(**who), anywhere.browse(share, **who)]
    answers += [anywhere.history(plan, **who), anywhere.history(note, **who)]
    assert "a-secret" not in repr(answers) and len(answers[0]) == 2
    assert [link.uri for link in answers[-1].relationships] == [plan.as_uri()]
    hidden = anywhere.asset(share / "a-secret/box.zip!/in.txt")
    for name in (hidden.asset_id, hidden.uri, share / "a-secret/plan.md"):
        with pytest.raises(KontextualError, match="No asset has"):
            anywhere.asset(name, **who)

    (share / "a-secret").chmod(0o755)
    anywhere.ingest(share)
    assert anywhere.asset(hidden.asset_id, **who).permissions.readers == ("everyone",)


def test_an_asset_with_very_many_copies_is_listed_once_at_the_first_readable(anywhere, share):
    for number in range(10, 99):
        share.write(f"{number}.txt", "The same").chmod(0o644 if number > 50 else 0o600)
    anywhere.ingest(share, identity="content-digest")
    [asset], [summary] = anywhere.assets(principals=[]), anywhere.summaries(principals=[])
    assert (share.name(asset.uri), len(asset.sources), asset.document.text) == (
        "51.txt",
        48,
        "The same",
    )
    assert anywhere.list_assets(principals=[], limit=3).items == (summary,)


def test_a_file_that_is_locked_and_then_opened_does_not_give_away_its_old_text(workspace, share):
    path = share.write("sub/a.act", "Salaries")
    path.parent.chmod(0o700), workspace.ingest(share)
    share.write("sub/a.act", "corrupt"), workspace.ingest(share)
    path.parent.chmod(0o755), workspace.ingest(share)
    assert workspace.asset(path).stale and list(workspace.assets(principals=[])) == []
    cursor = workspace.status().cursor
    workspace.ingest(share), workspace.ingest(share, force=True)
    assert list(workspace.assets(principals=[])) == list(workspace.changes(cursor)) == []
    assert list(workspace.assets(principals=["root"]))


def test_a_file_that_is_cleaned_and_then_opened_keeps_its_past_closed(workspace, share):
    path = share.write("a.txt", "With salaries")
    path.chmod(0o600)
    workspace.ingest(share)
    share.write("a.txt", "Without").chmod(0o644)
    workspace.ingest(share)
    assert [v.version for v in workspace.history(path, principals=[]).versions] == [2]
    with pytest.raises(KontextualError, match="no version 1"):
        workspace.asset(path, 1, principals=[])


def test_a_folder_that_is_closed_to_us_has_unknown_readers(share):
    share.write("sub/a.txt", "Apples")
    cli("ingest", share)
    shutil.chown(share / "sub", "daemon"), (share / "sub").chmod(0o700)
    cli("ingest", share, prefix=UNPRIVILEGED, status=None)
    assert [asset["permissions"]["readers"] for asset in lines("export")] == [None]
    assert lines("list", "--as", "daemon", "--json") == []
    cli("ingest", share)
    assert len(lines("list", "--as", "daemon", "--json")) == 1
    assert (
        "no user 'nobody-of-that-name'"
        in cli("list", "--as", "nobody-of-that-name", status=1).stderr
    )
