"""What this process is doing at the moment, which the ledger does not keep."""

import threading
import time
from collections import Counter

from kontextual.jobs.events import Event
from kontextual.model.job import Job, Outcome, Progress

MINUTES = 30  # So far back is the throughput known.
FEW_FILES, LULL = 20, 3.0  # A job with more to read is long, until so many silent seconds.
MOST_JOBS = 100  # Whose progress is kept. Of one that another process ends, no word comes.


class Monitor:
    """A subscriber of the workspace."""

    def __init__(self) -> None:
        self.progress: dict[str, Progress] = {}
        self._files = Counter[int]()  # By the second in which they were done.
        self._lock = threading.Lock()
        self._heard = 0.0

    def __call__(self, event: Event) -> None:
        match event:
            case Progress():
                self._note(event)
            case Job(state=state) if state != "running":
                with self._lock:
                    self.progress.pop(event.job_id, None)
            case Outcome():
                self._count()

    @property
    def is_reading(self) -> bool:
        """Whether a long ingestion is under way."""
        with self._lock:
            is_long = any(job.total - job.done > FEW_FILES for job in self.progress.values())
        return is_long and time.monotonic() - self._heard < LULL

    def throughput(self) -> list[int]:
        """The files that were done in each of the last minutes, oldest first."""
        now, minutes = int(time.monotonic()), [0] * MINUTES
        with self._lock:
            for second, files in self._files.items():
                if 0 <= (age := (now - second) // 60) < MINUTES:
                    minutes[-1 - age] += files
        return minutes

    def _note(self, progress: Progress) -> None:
        with self._lock:
            self._heard = time.monotonic()
            self.progress.pop(progress.job_id, None)
            self.progress[progress.job_id] = progress
            if len(self.progress) > MOST_JOBS:
                del self.progress[next(iter(self.progress))]

    def _count(self) -> None:
        now = int(time.monotonic())
        with self._lock:
            self._files[now] += 1
            while (oldest := next(iter(self._files))) < now - 60 * MINUTES:
                del self._files[oldest]
