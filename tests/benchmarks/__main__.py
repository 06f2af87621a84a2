"""Print the table of docs/benchmarks.md. It needs Linux, and about 12 GB of scratch space."""

import argparse
import compileall
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from statistics import median, quantiles

from kontextual import Workspace
from tests import servers
from tests.benchmarks import inputs
from tests.benchmarks.large import csv, large, pdf
from tests.benchmarks.questions import embedding, keywords, meaning
from tests.benchmarks.rivals import files_in
from tests.benchmarks.server import server
from tests.benchmarks.sources import sources
from tests.benchmarks.timing import Run, compare, report, run
from tests.support import ROOT

KONTEXTUAL = Path(sys.executable).with_name("kontextual")
RIVALS = Path(__file__).with_name("rivals.py")
OFFLINE = "unshare", "--map-root-user", "--net"


def ingest(*sources, workspace="fresh", statuses=(0,)):
    shutil.rmtree(workspace, ignore_errors=True)
    for path in files_in(*sources):  # Both sides find their input in the page cache.
        Path(path).read_bytes()
    os.sync()  # No run pays for the writes of the one before.
    return run(KONTEXTUAL, "ingest", *sources, "--workspace", workspace, statuses=statuses)


@cache
def workspace_of(files):
    ingest(inputs.texts(files), workspace=f"workspace-{files}")
    return f"workspace-{files}"


def against_peer(name, target, rounds):
    ours = partial(ingest, *arguments.corpus, statuses=(0, 3))
    theirs = partial(run, *OFFLINE, arguments.peers, RIVALS, name, *arguments.corpus)
    compare(f"First ingest of the corpus, against {name}", ours, theirs, target, rounds)


def kreuzberg():
    against_peer("kreuzberg", "1", 9)


def markitdown():
    against_peer("markitdown", "0.0667", 3)


def impatient():
    against_peer("impatient", "", 3)


def answer():
    def ours():
        steps = ingest(*arguments.corpus, statuses=(0, 3)), run(*asking)
        return Run(
            seconds=sum(step.seconds for step in steps),
            own_memory=max(step.own_memory for step in steps),
            memory=max(step.memory for step in steps),
        )

    question = "How did prices change from one year to the next?"
    asking = KONTEXTUAL, "retrieve", question, "--workspace", "fresh"
    rival = *OFFLINE, arguments.peers, RIVALS, "llama_index", question, *arguments.corpus
    label = "From the corpus to a first answer, against LlamaIndex with BM25"
    compare(label, ours, partial(run, *rival), "", 3)


def small():
    def insert():
        Path("plain.db").unlink(missing_ok=True)
        os.sync()
        return run(sys.executable, RIVALS, "insert", folder, "plain.db")

    folder = inputs.texts(20_000)
    compare(
        "20,000 text files, against read, hash and insert", partial(ingest, folder), insert, "3", 9
    )


def rescan():
    folder = inputs.texts(100_000)
    ours = partial(run, KONTEXTUAL, "ingest", folder, "--workspace", workspace_of(100_000))
    theirs = partial(run, sys.executable, RIVALS, "walk", folder)
    compare("Rescan of 100,000 files, against scandir and stat", ours, theirs, "2", 9)


def scale():
    many, few = (partial(ingest, inputs.texts(files)) for files in (1_000_000, 100_000))
    runs = compare("1,000,000 files, against 100,000", many, few, "11", 1)
    more, less = (timed.own_memory for timed in runs)
    report(
        "The coordinator's memory",
        f"{more:.0f} MiB",
        f"{less:.0f} MiB",
        f"{more / less:.3g}",
        "1.5",
    )


def queries():
    def command(words, files):
        path = inputs.texts(files) / "0/1/150.txt"
        typed = [word.format(path) for word in words.split()]
        return partial(run, KONTEXTUAL, *typed, "--workspace", workspace_of(files))

    searches = [f"search {word}" for word in ("quince", inputs.WORDS[0], "note")]
    for words in ("status", "explain {}", "show {}", *searches):
        many, few = command(words, 200_000), command(words, 200)
        many(), few()  # The search index catches up.
        compare(f"`{words.format('PATH')}` on 200,000 assets, against 200", many, few, "2", 9)


def startup():
    ours, theirs = (KONTEXTUAL, "--help"), (sys.executable, "-c", "import click")
    compare("`--help`, against `import click`", partial(run, *ours), partial(run, *theirs), "3", 21)


def watch():
    folder, settle, delays = inputs.texts(100_000), 1, []
    command = [KONTEXTUAL, "watch", folder, "--workspace", workspace_of(100_000)]
    paths = [folder / f"{number % 10}/{number % 10 * 100}/new-{number}.txt" for number in range(40)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as watcher:
        next(line for line in watcher.stdout if line.startswith(b"Watching"))
        for path in paths:
            path.write_text(f"Written to {path}")
            closed = time.perf_counter()
            assert path.name.encode() in watcher.stdout.readline()  # Printed after the commit.
            delays.append(time.perf_counter() - closed)
        watcher.terminate()
    for path in paths:
        path.unlink()
    late = quantiles(delays, n=20)[-1]
    label = "Watch, from close to commit among 100,000 files (p95), against the settle time"
    report(label, f"{late:.3f} s", f"{settle} s", f"+{late - settle:.3f} s", "+0.3 s")


def reads():
    """One thread ingests, and another asks the same Workspace and a second one by turns."""
    folder, known = inputs.texts(20_000), inputs.texts(200)
    with servers.Postgres() as postgres:
        for store, location in (("SQLite", "reads"), ("PostgreSQL", postgres.new_database())):
            shutil.rmtree("reads", ignore_errors=True)
            with Workspace(location) as busy, Workspace(location) as other:
                asset_id, times = busy.ingest(known).assets[0], {busy: [], other: []}
                ingesting = threading.Thread(target=busy.ingest, args=(folder,))
                ingesting.start()
                while ingesting.is_alive():
                    for workspace, taken in times.items():
                        began = time.perf_counter()
                        workspace.asset(asset_id)
                        taken.append(time.perf_counter() - began)
                        time.sleep(0.002)
            same, second = (quantiles(taken, n=20)[-1] * 1000 for taken in times.values())
            label = f"`asset()` during an ingest (p95), against a second `Workspace`, on {store}"
            report(label, f"{same:.2f} ms", f"{second:.2f} ms", f"{same / second:.3g}", "2")


def coordinator():
    """The time for which the coordinating process is busy, with Dask workers and PostgreSQL."""
    folder, costs = inputs.texts(20_000), []
    with servers.Postgres() as postgres, servers.dask() as (port, _):
        for _ in range(3):
            url, executor = postgres.new_database(), f"dask://{servers.HOST}:{port}"
            with Workspace(url, executor=executor) as workspace:
                workspace.ingest(inputs.texts(200))
                before = time.process_time(), postgres.busy_seconds()
                workspace.ingest(folder)
                costs.append((time.process_time() - before[0], postgres.busy_seconds() - before[1]))
    own, server = (f"{median(side) / 20_000 * 1e6:.0f} µs" for side in zip(*costs, strict=True))
    report("CPU time for each file: the coordinator, and PostgreSQL", own, server, "", "")


USUAL = [kreuzberg, markitdown, answer, small, rescan, scale, large, queries, startup, watch, reads]
USUAL += [csv, pdf]
USUAL += [keywords, meaning, embedding, server]
BENCHMARKS = {
    benchmark.__name__: benchmark for benchmark in [*USUAL, impatient, coordinator, sources]
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("corpus", nargs="+", type=os.path.abspath, help="folders of real documents")
parser.add_argument("--peers", type=os.path.abspath, help="the Python that has the peers")
parser.add_argument("--only", action="append", choices=BENCHMARKS)
parser.add_argument("--scratch", help="a folder in which to keep the inputs for the next run")
arguments = parser.parse_args()

for package in ("kontextual", "plugins"):  # As an installation does.
    compileall.compile_dir(ROOT / package, quiet=1)
with ExitStack() as stack:
    os.chdir(arguments.scratch or stack.enter_context(tempfile.TemporaryDirectory()))
    report("Work", "kontextual", "Against", "Ratio", "Target")
    report(*["---"] * 5)
    for benchmark in map(BENCHMARKS.get, arguments.only) if arguments.only else USUAL:
        benchmark()
