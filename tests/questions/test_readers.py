"""A question shows a caller only what they may read now."""

import pytest

from kontextual import Workspace
from tests.questions.support import TOPICAL, Teams, asked, mail, names, sentences

STAFF, BOARD = ["group:staff"], ["group:board"]


@pytest.fixture
def teams(location):
    with Workspace(location, plugins=[Teams()], workers=1) as opened:
        yield opened


def seen(workspace, word, principals, **options):
    """The same by both kinds of question."""
    passages = asked(workspace, word, principals=principals, **options)
    assert set(passages) == set(names(workspace.search(word, principals=principals, **options)))
    return passages


def test_the_filter_applies_before_the_limit(teams, share):
    for number in range(120):
        share.write(f"board/{number}.txt", f"Salary, salary and salary {number}.")
    share.write("staff/own.txt", " ".join([*sentences(2), "A salary."]))
    share.write("unknown/lost.txt", "A lost salary.")
    teams.ingest("teams://share")
    assert seen(teams, "salary", STAFF) == ["own.txt"]
    assert seen(teams, "salary", []) == seen(teams, "lost", STAFF + BOARD) == []
    assert seen(teams, "lost", None) == ["lost.txt"]
    assert names(teams.passages(principals=STAFF)) == ["own.txt"]


def test_a_lagging_index_is_judged_by_the_present_rights(teams, share):
    share.write("staff/closed.txt", "The bonus plan.")
    share.write("board/opened.txt", "The merger plan.")
    teams.ingest("teams://share")
    teams.index()
    share.write("staff/closed.readers", "board")
    share.write("board/opened.readers", "staff")
    share.write("board/opened.txt", "Nothing to see.")
    teams.ingest("teams://share")
    assert seen(teams, "plan", STAFF, wait=0) == []
    assert seen(teams, "bonus", BOARD, wait=0) == ["closed.txt"]
    assert teams.status().index.lag == 2


def test_another_copy_leaves_no_trace(teams, share):
    share.write("board/dismissals.md", "The rota for May.")
    share.write("staff/notice.md", "The rota for May.")
    teams.ingest("teams://share", identity="content-digest")
    assert seen(teams, "dismissals", None) == seen(teams, "rota", BOARD) == ["dismissals.md"]
    assert seen(teams, "dismissals", STAFF) == []
    assert seen(teams, "rota", STAFF, path="teams://share/board") == []
    shown = [teams.retrieve("rota", principals=STAFF), teams.search("rota", principals=STAFF)]
    shown.append(list(teams.passages(principals=STAFF)))
    assert all(map(len, shown)) and "board" not in str(shown) and "dismissals" not in str(shown)


def test_what_is_left_out_as_a_repeat_is_judged_for_each_caller(teams, share):
    share.write("board/a.eml", mail("We need forty lids.", Message_ID="<1@x>"))
    share.write("staff/b.eml", mail("Done.\n\n> We need forty lids.", In_Reply_To="<1@x>"))
    for team in ("board", "staff"):
        share.write(f"{team}/{team}.txt", "The rota for May.")
    teams.ingest("teams://share")
    assert asked(teams, "lids", principals=STAFF) == ["b.eml"]
    assert asked(teams, "rota", principals=STAFF) == ["staff.txt"]
    assert names(p for p in teams.passages() if "rota" in p.text) == ["board.txt", "staff.txt"]


def test_vectors_are_filtered_before_the_limit_too(vector_store, share):
    for number in range(120):
        share.write(f"board/{number}.txt", f"Salary {number}")
    share.write("staff/own.txt", "Your salary is paid on the last working day.")
    with Workspace(vector_store, plugins=[Teams(), TOPICAL], workers=1) as workspace:
        workspace.ingest("teams://share")
        workspace.index(model="topical:a")
        assert asked(workspace, "wages", principals=STAFF) == ["own.txt"]
        share.write("staff/own.txt", "Your salary is paid on Fridays.")
        workspace.ingest("teams://share")
        assert asked(workspace, "wages", principals=STAFF) == ["own.txt"]
