"""Large mailboxes and archives. At the usual sizes it needs about 5 GB of scratch space."""

import argparse
import os
import random
import resource
import signal
import sys
import tempfile
import zipfile
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import chdir
from pathlib import Path

from kontextual import Workspace
from tests.benchmarks.inputs import WORDS
from tests.benchmarks.timing import Run, report, run

KONTEXTUAL = Path(sys.executable).with_name("kontextual")
MESSAGE_BYTES = 20_000


def write_mailbox(path, numbers):
    """Appends messages of plain text. Each subject serves a thread of five."""
    chance = random.Random(1)
    lines = [" ".join(chance.choices(WORDS, k=10)) + "\n" for _ in range(20_000)]
    height = MESSAGE_BYTES * len(lines) // sum(map(len, lines))
    with open(path, "a") as file:
        for number in numbers:
            file.write(
                "From ann@example.org Mon Jan  5 10:00:00 2026\n"
                "From: Ann <ann@example.org>\nTo: Bob <bob@example.org>\n"
                f"Date: Mon, 5 Jan 2026 10:00:00 +0000\nSubject: Notes {number // 5}\n"
                f"Message-ID: <{number}@example.org>\n\n"
            )
            file.writelines([*chance.choices(lines, k=height), "\n"])
    return path


def command(source):
    return [KONTEXTUAL, "ingest", source, "--workspace", f"{source}.workspace"]


def ingest(source):
    """Gives the run, and the CPU seconds of the command and its workers."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    timed = run(*command(source))
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return timed, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def status(source):
    with Workspace(f"{source}.workspace") as workspace:
        return workspace.status()


def memories(label, large, small):
    for whose, name in (("the coordinator", "own_memory"), ("all processes", "memory")):
        more, less = getattr(large, name), getattr(small, name)
        cells = f"{more:.0f} MiB", f"{less:.0f} MiB", f"{more / less:.3g}", "flat"
        report(f"{label}: the memory of {whose}", *cells)


def flat():
    """The large mailbox is killed on the way, and its figure is the higher of its two runs'."""
    count = arguments.messages
    small = ingest(write_mailbox("tenth.mbox", range(count // 10)))[0]
    source = write_mailbox("whole.mbox", range(count))
    status(source)  # The workspace is made before two processes want it.
    noting_its_id = "sh", "-c", 'echo $$ > pid; exec "$@"', "sh", *command(source)
    with ThreadPoolExecutor() as threads:
        running = threads.submit(run, *noting_its_id, statuses=(-signal.SIGKILL,))
        while not wait([running], timeout=2).done and status(source).assets < count // 4:
            pass
        if not running.done():
            os.kill(int(Path("pid").read_text()), signal.SIGKILL)
        killed = running.result()
    kept = status(source).assets
    resumed = ingest(source)[0]
    ended = status(source)
    assert ended.assets == ended.cursor == count + 1, "Messages were lost or published twice."
    size = Path(source).stat().st_size / 1e9
    label = f"A {size:.2g} GB mbox of {count:,} messages, killed at {kept:,}, against a tenth"
    peaks = (max(getattr(each, name) for each in (killed, resumed)) for name in vars(killed))
    memories(label, Run(*peaks), small)


def append():
    count = arguments.before_append
    source = write_mailbox("growing.mbox", range(count))
    first, cursor = ingest(source)[1], status(source).cursor
    second = ingest(write_mailbox(source, [count]))[1]
    changes = status(source).cursor - cursor
    label = f"CPU time of one appended message ({changes} changes), against the first {count:,}"
    report(label, f"{second:.3g} s", f"{first:.3g} s", f"{second / first:.3g}", "0.2")


def archives():
    def ingested(count):
        folder, chance = Path(f"archives-{count}"), random.Random(1)
        folder.mkdir()
        for number in range(count):
            with zipfile.ZipFile(folder / f"{number}.zip", "w") as archive:
                for member in range(32):
                    words = " ".join(chance.choices(WORDS, k=1 << 16))
                    archive.writestr(f"{member}.txt", words[: 1 << 18])
        return ingest(folder)[0]

    count = arguments.archives
    memories(f"{count} archives of 8 MiB, against 2", ingested(count), ingested(2))


BENCHMARKS = {benchmark.__name__: benchmark for benchmark in (flat, append, archives)}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--only", action="append", choices=BENCHMARKS)
parser.add_argument("--messages", type=int, default=100_000)
parser.add_argument("--before-append", type=int, default=12_000, metavar="MESSAGES")
parser.add_argument("--archives", type=int, default=48)
arguments = parser.parse_args()

for name in arguments.only or BENCHMARKS:
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        BENCHMARKS[name]()
