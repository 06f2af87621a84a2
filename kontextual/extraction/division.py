"""One worker's side of `Source.divide`.

An extractor is run up to that call once to ask for the division, once for each share, and once
more to be given the results. So no worker waits for another, and none keeps anything in between.
"""

import pickle
from collections.abc import Callable
from typing import Any, TypeVar

import zstandard
from msgspec.structs import replace

from kontextual.model.extraction import Share

T = TypeVar("T")


class Divided(BaseException):
    """Ends a run of the extractor that is not the last. Like `SystemExit`, it is no error."""

    def __init__(self, share: Share) -> None:
        self.share = share


def run(share: Share, units: int, work: Callable[[range], T], asked_for: set[Any]) -> list[T]:
    """The result of each share, if this is the last run. `asked_for` gains what they asked for."""
    count = min(share.count, units)
    if count < 2:
        return [work(range(units))]
    ranges = [range(units * n // count, units * (n + 1) // count) for n in range(count)]
    if share.number is not None:
        try:
            packed = zstandard.compress(pickle.dumps((work(ranges[share.number]), asked_for)), 1)
        except Exception:  # The last run does this share again, and so fails as one worker would.
            packed = b""
        raise Divided(replace(share, results=(packed,)))
    if not share.results:
        raise Divided(replace(share, count=count))
    results = []
    for own, packed in zip(ranges, share.results, strict=True):
        result, aids = pickle.loads(zstandard.decompress(packed)) if packed else (work(own), ())
        asked_for.update(aids)
        results.append(result)
    return results
