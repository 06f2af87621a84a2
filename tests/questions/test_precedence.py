"""Indexing waits for questions, though not for ever."""

from concurrent.futures import ThreadPoolExecutor, wait

from kontextual.index import precedence
from kontextual.index.precedence import Precedence


def test_indexing_goes_on_once_the_question_is_answered(monkeypatch):
    monkeypatch.setattr(precedence, "PATIENCE", 600)
    turns = Precedence()
    with ThreadPoolExecutor(1) as indexer:
        with turns.question():
            waiting = indexer.submit(turns.give_way)
            assert not wait([waiting], 0.05).done
        assert wait([waiting], 60).done


def test_a_question_that_never_ends_does_not_stop_indexing(share, workspace):
    share.fill(5)
    workspace.ingest(share)
    with workspace._index._precedence.question():
        assert workspace.index().passages == 5
