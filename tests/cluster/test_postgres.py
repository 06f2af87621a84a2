"""What only a server can do to a ledger. The ledger's own suite runs on PostgreSQL as well."""

from contextlib import ExitStack
from pathlib import Path

from kontextual import Workspace
from tests import servers
from tests.support import SCRIPTED, Folder, background, cli, parsed, until


def test_the_feed_misses_nothing_under_concurrent_writers(postgres, tmp_path):
    url = postgres.new_database()
    script = """if True:
        import pathlib, sys, kontextual
        with kontextual.Workspace(sys.argv[1], workers=1) as workspace:
            for path in pathlib.Path(sys.argv[2]).iterdir():
                workspace.ingest(path)"""
    with ExitStack() as stack:
        writers = []
        for name in "abcd":
            Folder(tmp_path / name).fill(15)
            writers.append(
                stack.enter_context(background(url, name, command=servers.python(script)))
            )
        workspace, seen = stack.enter_context(Workspace(url)), [0]

        def read_on():
            ended = all(writer.poll() is not None for writer in writers)
            seen.extend(change.cursor for change in workspace.changes(seen[-1]))
            return ended

        until(read_on, 120)
    assert seen == list(range(61))


def test_a_restart_of_the_database_is_a_passing_fault(share):
    share.fill(20)
    share.write("slow.act", "wait gate")
    with servers.Postgres() as own:
        url = own.new_database()
        with background("ingest", share, "--workspace", url, "--plugin", SCRIPTED) as ingest:
            until(parsed)
            own.control("stop", "-m", "immediate")
            until(lambda: "Trying again" in ingest.err.read_text())
            own.start()
            Path("gate").touch()
            assert ingest.wait(120) == 0
        with Workspace(url) as workspace:
            assert (workspace.status().assets, workspace.status().cursor) == (21, 21)


def test_no_password_is_stored_or_printed(postgres, share):
    share.fill(1)
    database, password = postgres.new_database(), postgres.PASSWORD
    for given, status in (*((mark + password, 1) for mark in "x%/@"), (password, 0)):
        url = database.replace("tester", f"guarded:{given}")
        for command in (["ingest", share], ["status", "--json"], ["search", "file"]):
            done = cli(*command, "--workspace", url, status=status)
            assert password not in done.stdout + done.stderr
    tables = postgres.sql(
        database, "SELECT tablename FROM pg_tables WHERE schemaname = 'kontextual'"
    )
    rows = [postgres.sql(database, f"SELECT * FROM kontextual.{name}") for (name,) in tables]
    assert "0.txt" in repr(rows) and password not in repr(rows)
    assert not Path(".kontextual").exists()


def test_the_feed_is_followed_across_a_restart_of_the_database(share):
    with servers.Postgres() as server:
        place = "--workspace", server.new_database()
        cli("ingest", share.write("a.txt", "Apples"), *place)
        with background("changes", "--follow", *place) as follower:
            until(follower.out.read_text)
            server.control("stop", "-m", "fast")
            until(lambda: "Trying again" in follower.err.read_text())
            server.start()
            cli("ingest", share.write("b.txt", "Beans"), *place)
            until(lambda: "b.txt" in follower.out.read_text())
            assert len(follower.out.read_text().splitlines()) == 2
