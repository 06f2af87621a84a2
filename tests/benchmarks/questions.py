"""Questions at 100,000 and 1,000,000 passages, and the speed of embedding.

Searches are timed within one process, in CPU time, on a warm cache.
"""

import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from statistics import mean, median, quantiles

from kontextual import Workspace
from kontextual.index.ranking import Question
from kontextual.index.retrieve import gather
from kontextual.ledger.queries import vectors
from kontextual.ledger.queries.index import Scope
from kontextual.output.passages import embedded_text
from tests.benchmarks import synthetic
from tests.benchmarks.timing import report
from tests.support import COMMAND, ROOT

SIZES = 100_000, 1_000_000
ASKED = 200
NEAREST = 10
FEW = Scope(frozenset({"group:few"}))


def opened(passages):
    return Workspace(f"passages-{passages}", plugins=[synthetic.__file__])


def peak_memory(passages, *options):
    """Of `kontextual index`, in MiB, without the files that it maps, which the system can drop."""
    place = "--workspace", f"passages-{passages}", "--plugin", synthetic.__file__
    process, peak = subprocess.Popen([*COMMAND, "index", *place, *options], stdout=sys.stderr), 0
    while process.poll() is None:
        with suppress(OSError, IndexError):
            status = Path(f"/proc/{process.pid}/status").read_text()
            peak = max(peak, int(status.split("RssAnon:")[1].split()[0]) / 1024)
        time.sleep(0.1)
    assert process.returncode == 0
    return peak


def built(passages, stage, *options):
    """The peak memory of a stage of indexing. A kept scratch folder remembers it."""
    note = Path(f"passages-{passages}-{stage}")
    if not note.exists():
        with opened(passages) as workspace:
            workspace.ingest(f"synthetic://{passages}")
        note.write_text(str(peak_memory(passages, *options)))
    return float(note.read_text())


def p95(ask, questions):
    """In milliseconds, of the second round."""
    for _ in range(2):
        seconds = []
        for question in questions:
            began = time.process_time()
            ask(question)
            seconds.append(time.process_time() - began)
    return quantiles(seconds, n=20)[-1] * 1000


def bare_tantivy(passages):
    """Gives a function that asks it: with its English stemmer, for ten passages and their text."""
    import tantivy

    builder = tantivy.SchemaBuilder().add_text_field("text", stored=True, tokenizer_name="en_stem")
    Path(folder := f"tantivy-{passages}").mkdir(exist_ok=True)
    index = tantivy.Index(builder.build(), folder)
    if not index.searcher().num_docs:
        writer = index.writer(num_threads=1)
        for document in range(passages // synthetic.PER_DOCUMENT):
            for text in synthetic.paragraphs(document):
                writer.add_document(tantivy.Document(text=text))
        writer.commit()
        writer.wait_merging_threads()
        index.reload()
    searcher = index.searcher()

    def ask(question):
        hits = searcher.search(index.parse_query(question, ["text"]), 10, count=False).hits
        return [searcher.doc(address) for _, address in hits]

    return ask


def ratio(label, ours, theirs, unit, target):
    report(label, f"{ours:.3g} {unit}", f"{theirs:.3g} {unit}", f"{ours / theirs:.3g}", target)


def keywords(sizes=SIZES):
    peaks = [built(passages, "keywords") for passages in sizes]
    for passages in sizes:
        questions = list(synthetic.questions(passages, ASKED))
        theirs = p95(bare_tantivy(passages), questions)
        with opened(passages) as workspace:
            index, keywords = workspace._index, workspace._index._keywords
            index.update(embed=False)
            whole = p95(workspace.retrieve, questions)
            part = p95(
                lambda text, of=keywords: of.best(
                    Question(text, of.frequencies).sought, (), 10, None
                ),
                questions,
            )
        ratio(
            f"`retrieve` in {passages:,} passages (p95), against bare tantivy",
            whole,
            theirs,
            "ms",
            "3",
        )
        ratio("Its search of the keyword index alone", part, theirs, "ms", "3")
    ratio(
        "Memory to index the words, the larger against the smaller", peaks[-1], peaks[0], "MiB", ""
    )


def nearest(passages):
    """The p95 and the recall: for all passages, and for a reader of a hundredth."""
    import numpy

    from kontextual.index.likeness import as_matrix, as_stored

    texts = list(synthetic.questions(passages, ASKED))
    with opened(passages) as workspace:
        workspace.index(model="synthetic:topics")
        db, embedding = workspace._db, workspace._index._embedding
        questions = [embedding.of_question(text, catch_up=False) for text in texts]
        asked = as_matrix(as_stored(synthetic.Vectors().embed("", texts, True), ASKED, None))
        model = vectors.model_in(db, vectors.ANSWERING)
        few = {p.id.rpartition("-")[2] for p in workspace.passages(principals=["group:few"])}
        truths = [[[] for _ in texts] for _ in range(2)]
        for page in vectors.between(db, model.base, vectors.last(db, model), 20_000):
            for truth, rows in zip(truths, (page, [r for r in page if r[1] in few]), strict=True):
                cosines = asked @ as_matrix([row[2] for row in rows]).T if rows else ()
                for best, own in zip(truth, cosines, strict=False):
                    best += [(own[i], rows[i][1]) for i in numpy.flatnonzero(own >= _tenth(own))]
        for scope, truth in zip((Scope(), FEW), truths, strict=True):

            def ask(question, scope=scope):
                with db.read():
                    return {
                        f.digest for f in gather(db, scope, NEAREST, "digest", question.nearest)
                    }

            wanted = [{digest for _, digest in sorted(best)[-NEAREST:]} for best in truth]
            found = (len(ask(q) & w) / NEAREST for q, w in zip(questions, wanted, strict=True))
            yield mean(found), p95(ask, questions)


def _tenth(cosines):
    import numpy

    return numpy.partition(cosines, -NEAREST)[-NEAREST] if len(cosines) > NEAREST else -1


def meaning(sizes=SIZES):
    for passages in sizes:
        built(passages, "keywords")
    peaks = [built(passages, "vectors", "--model", "synthetic:topics") for passages in sizes]
    small, large = (list(nearest(passages)) for passages in (sizes[0], sizes[-1]))
    for who, less, more in zip(("", ", for a reader of 1%"), small, large, strict=True):
        label = f"The ten nearest vectors{who} (p95): {sizes[-1]:,} passages, against {sizes[0]:,}"
        ratio(label, more[1], less[1], "ms", "3")
        report("Their recall", f"{more[0]:.3f}", f"{less[0]:.3f}", "", "0.95")
    ratio(
        "Memory to index the vectors, the larger against the smaller",
        peaks[-1],
        peaks[0],
        "MiB",
        "",
    )


def embedding(rounds=3):
    """`index(embed=True)` on these docs, against sorted batches of 32 in a bare loop."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import numpy
    import onnxruntime
    from tokenizers import Tokenizer, Truncation

    from kontextual_plugins.embedders import hub

    folder = hub.fetch("Xenova/all-MiniLM-L6-v2")
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # That is CPU time.
    session = onnxruntime.InferenceSession(folder / hub.WEIGHTS[0], options)
    tokenizer = Tokenizer.from_file(str(folder / hub.TOKENIZER))
    tokenizer.padding, tokenizer.truncation = None, Truncation(max_length=512)
    tokenizer = tokenizer.compile()

    def bare(texts):
        encoded = sorted((each.ids for each in tokenizer.encode_batch(texts)), key=len)
        for batch in (encoded[start : start + 32] for start in range(0, len(encoded), 32)):
            ids = numpy.array([[*row, *[0] * (len(batch[-1]) - len(row))] for row in batch])
            mask = (ids > 0).astype(ids.dtype)
            given = {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids}
            (session.run(None, given)[0] * mask[..., None].astype("f4")).sum(1)

    def seconds(work, *arguments):
        began = time.process_time()
        work(*arguments)
        return time.process_time() - began

    rates = []
    for _ in range(rounds):
        with Workspace.in_memory() as workspace:
            workspace.index(embed=True)  # Both sides have their model loaded.
            workspace.index(embed=False)
            workspace.ingest(ROOT / "docs", index=True)
            texts = list({embedded_text(passage) for passage in workspace.passages()})
            rates.append(
                [len(texts) / seconds(*work) for work in ((workspace.index, True), (bare, texts))]
            )
    ours, theirs = map(median, zip(*rates, strict=True))
    ratio(
        "Passages embedded, against a bare onnxruntime loop", ours, theirs, "a CPU-second", "≥ 0.9"
    )
