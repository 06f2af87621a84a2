"""Turn an extractor's wish to divide a file into tasks, and gather what they give.

Each share is a task like any other, so it is supervised as one, on this machine or a cluster.
"""

from collections.abc import Collection

from msgspec import Struct
from msgspec.structs import replace

from kontextual.model.extraction import Reading, Share, Task


class _File(Struct):
    """`seconds` is the time that its extractor has taken, on all workers together."""

    done: dict[int, Share] = {}
    seconds: dict[str, float] = {}


class Shares:
    """The divided files of one lane, by their jobs."""

    def __init__(self) -> None:
        self._files: dict[int, _File] = {}

    def concerns(self, reading: Reading) -> bool:
        return reading.share is not None or reading.job in self._files

    def advance(self, reading: Reading) -> list[Task]:
        """Take a reading, and give the tasks that follow. One without a `share` ends its file."""
        file = self._files.setdefault(reading.job, _File())
        for name, seconds in (reading.seconds or {}).items():
            file.seconds[name] = file.seconds.get(name, 0) + seconds
        if not (share := reading.share):
            reading.seconds = self._files.pop(reading.job).seconds
            return []
        if share.number is None:
            following = [replace(share, number=number) for number in range(share.count)]
        else:
            file.done[share.number] = share
            if len(file.done) < share.count:
                return []
            done = [file.done.pop(number) for number in range(share.count)]
            slowest = max(done, key=lambda each: each.spent)
            following = [replace(slowest, number=None, results=tuple(s.results[0] for s in done))]
        return [Task(reading.job, reading.item, share=each) for each in following]

    def forget(self, jobs: Collection[int] | None) -> None:
        self._files = {job: file for job, file in self._files.items() if jobs and job not in jobs}
