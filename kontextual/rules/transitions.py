"""The job state machine. Every change of state in the ledger is held to this table."""

from kontextual.model.extraction import Verdict
from kontextual.model.job import Counts, State

TRANSITIONS: dict[State, tuple[State, ...]] = {
    "queued": ("running", "canceled"),
    "retried": ("running", "canceled"),
    "running": (
        "completed",
        "partially_completed",
        "quarantined",
        "failed",
        "retried",
        "canceled",
    ),
    "completed": (),
    "partially_completed": ("retried",),
    "failed": ("retried",),
    "quarantined": ("retried",),
    "canceled": ("retried",),
}


def states_before(state: State) -> list[State]:
    """The states from which a job may enter `state`."""
    return [origin for origin, targets in TRANSITIONS.items() if state in targets]


WAITING = states_before("running")
UNFINISHED = states_before("canceled")
RETRYABLE = [state for state in states_before("retried") if state not in UNFINISHED]


def state_of_file(verdict: Verdict) -> State:
    return verdict if verdict in ("failed", "quarantined") else "completed"


def state_of_parent(counts: Counts, *, single_file: bool, fully_listed: bool) -> State:
    """A job for one file ends as that file did; a folder's by how many of its files came right."""
    if fully_listed and not (counts.failed or counts.quarantined or counts.canceled):
        return "completed"
    if counts.succeeded or counts.skipped:
        return "partially_completed"
    if counts.canceled and not (counts.failed or counts.quarantined):
        return "canceled"
    return "quarantined" if single_file and counts.quarantined else "failed"


def backoff(first: float, attempts: int) -> float:
    """Seconds to wait after `attempts` tries: doubling, up to a minute."""
    return min(first * 2.0 ** min(attempts - 1, 30), max(first, 60.0))
