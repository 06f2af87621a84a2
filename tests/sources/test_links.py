"""Links in a local folder."""

from functools import partial

import pytest

from tests.support import UNPRIVILEGED, cli, lines, posix_only


@posix_only
@pytest.mark.parametrize("target", ["away/a.txt", "away/deep"])
def test_a_link_whose_target_is_closed_for_now_loses_nothing(share, tmp_path, target):
    (tmp_path / "away/deep").mkdir(parents=True)
    (tmp_path / "away/a.txt").write_text("Apples")
    (tmp_path / "away/deep/b.txt").write_text("Pears")
    share.write("c.txt", "Plums")
    (share / "link.txt").symlink_to(tmp_path / target)
    ingest = partial(cli, "ingest", share, prefix=UNPRIVILEGED)
    ingest("--follow-symlinks")
    (tmp_path / "away").chmod(0)
    try:
        said = ingest("--follow-symlinks", status=None).stdout
        assert len(lines("list", "--json")) == 2, said
        assert "link.txt could not be listed" in said
        assert "leaves the root" in ingest("--workspace", "unfollowed").stdout
    finally:
        (tmp_path / "away").chmod(0o700)
