"""The flows' ledger, in every store."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import zstandard
from msgspec.structs import replace

from kontextual import KontextualError
from kontextual.ledger.opening import open_ledger
from kontextual.ledger.queries import flows
from tests.flows.support import DEFINITION, SIGNED, advance, chain


@pytest.fixture
def db(location):
    with closing(open_ledger(location)) as opened:
        yield opened


def stored(db):
    return [db.query(f"SELECT * FROM {table}") for table in ("flow_entries", "flow_receipts")]


def test_only_an_advance_writes_and_a_replay_gives_the_original_result(db):
    assert flows.entry(db, DEFINITION.address) is None
    first = flows.advance(db, advance("a", 0))
    assert (first.result, flows.advance(db, advance("b", 1)).result) == ("advanced", "advanced")
    before = stored(db)
    assert flows.advance(db, advance("a", 0)) == replace(first, result="replayed")
    assert flows.advance(db, advance("a", 0, sha256="other")).result == "conflict"
    assert flows.advance(db, advance("c", 1)).result == "conflict"
    assert flows.peek(db, advance("c", 2)).result == "unknown"
    assert stored(db) == before
    assert flows.entry(db, DEFINITION.address).revision == 2


def test_of_racing_advances_one_wins(db):
    with ThreadPoolExecutor(8) as pool:
        decisions = pool.map(lambda name: flows.advance(db, advance(name, 0)), "abcdefgh")
    assert sorted(decision.result for decision in decisions) == ["advanced"] + ["conflict"] * 7


def test_a_definition_is_read_back(db):
    with db.write():
        flows.define(db, DEFINITION)
    assert flows.definition(db, "index") == DEFINITION


def test_work_is_write_once(db):
    request = chain().request
    with db.write():
        for _ in range(2):
            flows.retain(db, "index", request, SIGNED)
    with pytest.raises(KontextualError, match="already has another"), db.write():
        flows.retain(db, "index", replace(request, attempt="two"), SIGNED)
    assert flows.work(db, "index").request == request


def test_content_is_bounded_and_checked(db, monkeypatch):
    with db.write():
        content = flows.keep(db, "index", b"Apples", "text/plain")
    assert flows.read(db, "index", content) == b"Apples"
    for other in (b"Pears!", b"Apples and pears"):
        with db.write():
            db.query("UPDATE flow_content SET content = ?", zstandard.compress(other))
        with pytest.raises(KontextualError, match="missing or has changed"):
            flows.read(db, "index", content)
    monkeypatch.setattr(flows, "MAX_CONTENT", 5)
    with pytest.raises(KontextualError, match="more than 5 bytes"):
        flows.keep(db, "index", b"Apples", "text/plain")
