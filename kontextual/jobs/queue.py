"""Work through the queue: `kontextual work`."""

import math
import time

from kontextual.jobs.context import TICK
from kontextual.jobs.runner import Run, Runner
from kontextual.ledger.queries import jobs, reports
from kontextual.ledger.queries.jobs import Parent
from kontextual.model.job import Job
from kontextual.model.phase import Phase

AT_ONCE = 4  # Jobs that share the workers, so that a short one need not wait for a long one.
IDLE = 0.5  # Seconds between looks at an empty queue.


def work(runner: Runner, follow: bool) -> list[Job]:
    """Run or help with every unfinished job. Gives those that this process worked on."""
    db, runs, looked = runner.context.db, list[Run](), 0.0
    worked: dict[int, Job] = {}
    if follow:
        runner.patience = math.inf
    while True:
        done = {run.seq: run.report for run in runs if run.ended and run.report}
        worked |= {} if follow else done
        runs = [run for run in runs if not run.ended]
        if done or time.monotonic() - looked >= TICK:
            unfinished = runner.patiently(lambda: jobs.unfinished(db))
            waiting = [job for job in unfinished if _is_for_us(job, job.seq in worked)]
            if not (waiting or runs or follow):
                return [_latest(runner, seq, report) for seq, report in worked.items()]
            looked = time.monotonic()
            for job in waiting:
                runs = [run for run in runs if not run.ended or run.report]
                if len(runs) < AT_ONCE and all(run.seq != job.seq for run in runs):
                    runs.append(runner.try_once(job.seq))
                    runner.turn()
        if runner.runs:
            runner.turn()
        elif not any(run.report for run in runs):
            runner.context.pause(TICK if waiting else IDLE)


def _is_for_us(job: Parent, was_tried: bool) -> bool:
    """A flow runs its own ingestions. A publication in doubt gets one try for each `work`."""
    is_own = job.kind == "flow" or not job.request.flow
    return is_own and not (was_tried and job.phase is Phase.RECONCILING)


def _latest(runner: Runner, seq: int, known: Job) -> Job:
    """Another process may have ended a job since we helped with it."""
    db = runner.context.db
    with db.read():
        return reports.status(db, seq) if jobs.parents(db, "seq = ?", seq) else known
