"""Time whole processes, in turns, and print the ratio of their medians."""

import subprocess
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median


@dataclass
class Run:
    """Memory is peak resident MiB: of the first process, and summed over all that it started."""

    seconds: float
    own_memory: float
    memory: float


def run(*command, statuses=(0,)):
    peaks, ended = {}, threading.Event()

    def sample():
        while not ended.wait(0.05):
            _note_peaks(process.pid, peaks)

    began = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    threading.Thread(target=sample).start()
    status = process.wait()
    seconds = time.perf_counter() - began
    ended.set()
    if status not in statuses:
        raise SystemExit(f"{command} ended with status {status}.")
    return Run(seconds, peaks.get(process.pid, 0), sum(peaks.values()))


def _note_peaks(pid, peaks):
    with suppress(OSError, IndexError):  # It has just ended.
        status = Path(f"/proc/{pid}/status").read_text()
        peaks[pid] = int(status.split("VmHWM:")[1].split()[0]) / 1024
        for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
            _note_peaks(int(child), peaks)


def compare(label, ours, theirs, target, rounds=5):
    """Each is a function that gives a `Run`. Gives the two medians."""
    runs = zip(*[(ours(), theirs()) for _ in range(rounds)], strict=True)
    one, other = (Run(*map(median, zip(*(vars(r).values() for r in side)))) for side in runs)  # noqa: B905
    report(label, _shown(one), _shown(other), f"{one.seconds / other.seconds:.3g}", target)
    return one, other


def _shown(timed):
    return f"{timed.seconds:.3g} s" + f", {timed.memory:,.0f} MiB" * (timed.seconds > 0.2)


def report(*cells):
    print("|", " | ".join(cells), "|", flush=True)
