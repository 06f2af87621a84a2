"""Print the server's rows of docs/benchmarks.md. The defaults take about an hour."""

import argparse
import os
import random
import shutil
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path
from statistics import median, quantiles

import psutil

from kontextual import Workspace
from tests.benchmarks import inputs
from tests.benchmarks.timing import report
from tests.server.support import TOKEN, serving

SMALL = 200  # Assets.


def home_of(files):
    return Path(f"served-{files}").resolve()


@contextmanager
def served(files, *sources):
    """A server on a workspace that has read and indexed so many files, and a second source."""
    folder, home = inputs.texts(files).resolve(), home_of(files)
    home.mkdir(exist_ok=True)
    with Workspace(home / ".kontextual") as workspace:
        workspace.ingest(folder, inputs.texts(2).resolve(), index=True)
    with serving(*sources, home=home) as server:
        server.folder = folder
        yield server


def timed(client, route):
    began = time.perf_counter()
    client.get(route).raise_for_status()
    return time.perf_counter() - began


def question(chance):
    return "/v1/retrieve?q=" + "+".join(chance.sample(inputs.WORDS, 4))


def routes_of(server):
    folder = server.folder / "0/1"
    asset, job = server.id_of(folder / "150.txt"), server.get("/v1/jobs")["items"][-1]["job_id"]
    late = max(server.folder.glob("*/*"), key=str).as_uri()
    return {
        "Ask": "/?q=quince",
        "Files": f"/files?path={folder.as_uri()}",
        "A document": f"/documents/{asset}",
        "Its details": f"/documents/{asset}/details",
        "Overview": "/overview",
        "Sources": "/sources",
        "Problems": "/problems",
        "Jobs": "/jobs?kind=file",
        "The first ingest's job": f"/jobs/{job}",
        "Flows": "/flows",
        "`/v1/assets`": "/v1/assets",
        "`/v1/assets`, a late page": f"/v1/assets?cursor={late}",
        "`/v1/jobs`": "/v1/jobs?kind=file",
        "`/v1/changes`": "/v1/changes",
        "`/v1/status`": "/v1/status",
        "`/metrics`": "/metrics",
    }


def cost(server, route):
    """The seconds until the answer, and the CPU-seconds that the server has spent meanwhile."""
    clock = (~server.process.pid << 3) | 2  # What clock_getcpuclockid gives on Linux.
    before = time.clock_gettime(clock)
    return timed(server.admin, route), time.clock_gettime(clock) - before


def pages(arguments):
    with served(arguments.assets) as many, served(SMALL) as few:
        theirs = routes_of(few)
        for label, route in routes_of(many).items():
            turns = [(*cost(many, route), *cost(few, theirs[label])) for _ in range(15)]
            wall, cpu, their_wall, their_cpu = map(median, zip(*turns, strict=True))
            report(
                f"{label} at {arguments.assets:,} assets, against {SMALL}",
                f"{wall * 1000:.1f} ms, CPU {cpu * 1000:.1f}",
                f"{their_wall * 1000:.1f} ms, CPU {their_cpu * 1000:.1f}",
                f"{wall / their_wall:.3g}, CPU {cpu / their_cpu:.3g}",
                "2",
            )


def busy(arguments):
    """The idle time is taken afterwards. The workspace is left for the other benchmarks."""
    folder, chance, during = inputs.texts(arguments.assets).resolve(), random.Random(0), []
    shutil.rmtree(home := home_of(arguments.assets), ignore_errors=True)
    home.mkdir()
    with serving(folder, home=home) as server:
        while True:
            status = server.get("/v1/status")
            is_behind = status["index"]["lag"] or status["is_indexing"]
            if status["assets"] == arguments.assets and not is_behind:
                break
            for _ in range(20):
                seconds = timed(server.admin, question(chance))
                during += [seconds] * bool(status["index"]["passages"])
                time.sleep(0.1)
        server.settle()
        idle = [timed(server.admin, question(chance)) for _ in range(200)]
    label = (
        f"`retrieve` p95 of {len(during):,} during an ingest of {arguments.assets:,}, against idle"
    )
    slow, usual = (1000 * quantiles(side, n=20)[-1] for side in (during, idle))
    report(label, f"{slow:.1f} ms", f"{usual:.1f} ms", f"{slow / usual:.3g}", "3")


def crowd(arguments):
    def visit(number):
        client, chance, outcomes = server.client(TOKEN), random.Random(number), []
        for _ in range(arguments.requests):
            route = chance.choice([question(chance), chance.choice(routes)])
            outcomes.append(client.get(route).status_code)
        return outcomes

    with served(arguments.assets) as server, ThreadPoolExecutor(arguments.clients) as pool:
        routes, began = list(routes_of(server).values()), time.perf_counter()
        statuses = [status for own in pool.map(visit, range(arguments.clients)) for status in own]
        rate = len(statuses) / (time.perf_counter() - began)
    label = f"{arguments.clients} clients at once: errors in {len(statuses):,} requests"
    report(label, str(sum(status != 200 for status in statuses)), f"{rate:.0f} a second", "", "0")


def soak(arguments):
    """The first third warms the caches. The last sixth is compared with the sixth after that."""
    chance, samples = random.Random(0), []
    with tempfile.TemporaryDirectory(dir=".") as folder, ExitStack() as stack:
        (share := Path(folder, "share").resolve()).mkdir()
        server = stack.enter_context(serving(share, home=Path(folder)))
        process, end = psutil.Process(server.process.pid), time.monotonic() + arguments.minutes * 60
        for turn in count():
            path = share / f"{chance.randrange(200)}.txt"
            if turn % 10:
                path.write_text(" ".join(chance.choices(inputs.WORDS, k=300)))
            else:
                path.unlink(missing_ok=True)
            timed(server.admin, question(chance))
            timed(server.admin, chance.choice(["/overview", "/jobs", "/metrics", "/v1/assets"]))
            samples.append(
                (process.memory_info().rss >> 20, process.num_threads(), process.num_fds())
            )
            if time.monotonic() > end:
                break
            time.sleep(0.1)
    sixth = len(samples) // 6
    for name, values in zip(
        ("MiB", "Threads", "Descriptors"), zip(*samples, strict=True), strict=True
    ):
        late, early = median(values[-sixth:]), median(values[2 * sixth : 3 * sixth])
        label = f"{name} after {arguments.minutes:g} min and {len(samples):,} changes"
        report(f"{label}, against early", f"{late:g}", f"{early:g}", f"{late / early:.3g}", "1")


BENCHMARKS = {benchmark.__name__: benchmark for benchmark in (busy, pages, crowd, soak)}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--only", action="append", choices=BENCHMARKS)
parser.add_argument("--assets", type=int, default=200_000)
parser.add_argument("--clients", type=int, default=50)
parser.add_argument("--requests", type=int, default=100, help="for each client")
parser.add_argument("--minutes", type=float, default=30)
parser.add_argument("--scratch", help="a folder in which to keep the inputs for the next run")


def server(arguments=None):
    arguments = arguments or parser.parse_args([])
    for name in arguments.only or BENCHMARKS:
        BENCHMARKS[name](arguments)


if __name__ == "__main__":
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(given.scratch or scratch)
        server(given)
