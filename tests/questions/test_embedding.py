"""Vectors: their cache, a change of model, faults, the graph, and erasing."""

import random
import threading
from operator import mul
from pathlib import Path

import pytest

from kontextual import KontextualError, Workspace
from kontextual.index import embedding, graph_files
from kontextual.ledger.queries import vectors
from tests.questions.support import TOPICAL, asked
from tests.support import killed_at, parsed

NOTICE = "# Gate\n\nKeep dogs on a lead. " + "The lane is narrow. " * 8
OFFICE = "\n\n# Office\n\nEach salary is paid monthly. " + "Ask at the desk. " * 9


@pytest.fixture
def notices(embedded, share):
    share.write("notice.md", NOTICE + OFFICE)
    share.write("other.txt", "Apples are picked in autumn.")
    embedded.ingest(share)
    return embedded


def best(workspace, question, **options):
    return next((p.text.split()[0] for p in workspace.retrieve(question, **options)), None)


def test_meaning_finds_what_no_word_does_and_the_choice_is_remembered(notices, share):
    assert best(notices, "puppy") is None
    state = notices.index(model="topical:a")
    assert (state.model, state.next_model, state.unembedded) == ("topical:a", None, 0)
    assert (best(notices, "puppy"), best(notices, "wages")) == ("Gate", "Office")
    assert best(notices, "apples") == "Apples"
    share.write("new.txt", "Dog")
    notices.ingest(share)
    assert best(notices, "puppy") == "Dog"
    assert notices.index(embed=False).model is None and best(notices, "puppy") is None
    assert notices.index().model is None and notices.index(embed=True).model == "topical:a"
    assert len(parsed()) == 4


def test_only_new_text_is_embedded(notices, share):
    notices.index(model="topical:a")
    (share / "notice.md").rename(share / "moved.md")
    (share / "other.txt").chmod(0o600)
    share.write("copy.md", NOTICE + OFFICE)
    notices.ingest(share, index=True)
    assert len(parsed()) == 3
    share.write("moved.md", NOTICE + OFFICE + "Or write.")
    notices.ingest(share, index=True)
    assert len(parsed()) == 4 and "Or write" in parsed()[-1]


def test_others_get_vectors_from_the_same_cache(notices):
    passages = list(notices.passages())
    made = notices._index.vectors(passages[::-1], "topical:a")
    assert (made.model, made.dimension, len(made.values)) == ("topical:a", 25, 3)
    assert sum(number**2 for number in made.values[0]) == pytest.approx(1, abs=0.01)
    assert notices.status().index.model is None
    notices.index(model="topical:a")
    assert notices._index.vectors(passages).values == made.values[::-1] and len(parsed()) == 3
    question = notices._index.question_vector("puppy")
    nearest = max(made.values, key=lambda values: sum(map(mul, values, question)))
    assert "dogs" in passages[::-1][made.values.index(nearest)].text


def test_the_old_model_answers_until_the_new_one_is_ready(notices, monkeypatch):
    notices.index(model="topical:a")
    monkeypatch.setattr(embedding, "STEP", 1)
    stop = threading.Event()
    state = notices._index.update(model="topical:bb", stop=stop, on_progress=lambda *_: stop.set())
    assert (state.model, state.next_model, state.unembedded) == ("topical:a", "topical:bb", 2)
    assert best(notices, "wages") == "Office"
    assert notices.index().model == "topical:bb"
    Path("a.broken").touch()
    assert best(notices, "wages") == "Office" and len(parsed()) == 6


def test_a_model_that_fails_is_an_error_and_keywords_go_on(notices, share, caplog):
    Path("a.broken").touch()
    with pytest.raises(KontextualError, match="out of order") as caught:
        notices.index(model="topical:a")
    assert "--no-embed" in caught.value.diagnostic.hint
    state = notices.index()
    assert (state.lag, state.model, state.next_model) == (0, None, None)
    notices.index(model="topical:b")
    Path("b.broken").touch()
    share.write("new.txt", "Quinces")
    assert notices.ingest(share, index=True).state == "completed"
    assert asked(notices, "quinces") == ["new.txt"] and "Only keywords were used" in caplog.text


@pytest.mark.parametrize("moment", ["before", "after"])
def test_embedding_resumes_after_a_kill(notices, vector_store, moment):
    options = "--workspace", vector_store, "--plugin", TOPICAL, "--model", "topical:a"
    killed_at(f"{moment} ledger.queries.vectors:store", "index", *options)
    assert notices.index().model == "topical:a" and best(notices, "puppy") == "Gate"
    assert len(parsed()) == (3 if moment == "after" else 6)


@pytest.fixture
def linked(embedded, share, monkeypatch):
    """Several shards of a graph, and some vectors that are not yet in it."""
    monkeypatch.setattr(graph_files, "SHARD", 128)
    monkeypatch.setattr(graph_files, "FEW", 20)
    chance = random.Random(0)
    for name, count in (("a.md", 150), ("secret.md", 1), ("b.md", 150), ("late.md", 10)):
        words = [f"{name[:-3]}word{chance.randrange(200)} " * 8 for _ in range(3 * count)]
        sections = (f"# {n}\n\n{''.join(words[3 * n : 3 * n + 3])}" for n in range(count))
        share.write(name, "\n\n".join(sections))
        embedded.ingest(share)
        embedded.retrieve("word") if name == "late.md" else embedded.index(model="topical:a")
    return embedded


def test_the_graph_finds_what_comparing_all_does(linked):
    db, model = linked._db, vectors.model_in(linked._db, vectors.ANSWERING)
    assert sum(end - start for start, end in linked._index._embedding._graph(model).gaps()) == 10
    everything = [asset for (asset,) in db.query("SELECT seq FROM assets")]
    for word in ("aword7", "bword9", "lateword3", "puppy"):
        question = linked._index._embedding.of_question(word, catch_up=False)
        assert question.nearest(10, None) == question.nearest(10, everything)


def test_erasing_leaves_no_trace(linked, share, vector_store):
    db, index = linked._db, linked._index
    [passage] = [p for p in linked.passages() if p.uri.endswith("secret.md")]
    digest = passage.id.rpartition("-")[2]
    [(row, vector)] = db.query("SELECT seq, vector FROM vectors WHERE digest = ?", digest)
    files = [path for path in Path(".kontextual/index").rglob("*") if path.is_file()]
    (share / "secret.md").unlink()
    linked.ingest(share)
    with db.write():
        index.erase([db.value("SELECT seq FROM assets WHERE id = ?", passage.asset_id)])
    db.shrink()
    assert "secret.md" not in asked(linked, passage.text) and asked(linked, "aword7 aword8")
    if db.dialect == "sqlite":
        kept = {path.suffix for path in files if path.exists()}
        assert len([path for path in files if path.suffix == ".usearch" and path.exists()]) == 2
        assert not kept & {".term", ".idx", ".pos"}
        stored = Path(vector_store, "ledger.db").read_bytes()
        assert vector not in stored and b"secretword" not in stored
    else:
        assert not db.query("SELECT 1 FROM graph_1 WHERE seq = ?", row)
        for table in ("vocabulary", "keywords", "terms", "passages", "vectors"):
            held = str(db.query(f"SELECT t::text FROM {table} t"))
            assert "secret" not in held and digest not in held


def test_without_pgvector_all_vectors_are_compared(postgres, embed_extra, share, caplog):
    url = postgres.new_database()
    postgres.sql(url, "CREATE USER plain; CREATE SCHEMA kontextual AUTHORIZATION plain")
    share.write("notice.md", NOTICE + OFFICE)
    with Workspace(url.replace("tester", "plain"), plugins=[TOPICAL], workers=1) as workspace:
        workspace.ingest(share)
        workspace.index(model="topical:a")
        assert "CREATE EXTENSION vector" in caplog.text and best(workspace, "wages") == "Office"
