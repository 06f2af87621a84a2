"""The steps of a batch, in the order that its plan gives them. Ingestion and flows share this."""

from typing import Protocol

from kontextual.model.flow import Plan


class Batch(Protocol):
    """Each step may be entered again after a kill, and then repeats no effect."""

    def acquire(self) -> None:
        """Take hold of the input."""

    def prepare(self) -> None:
        """Make from it exactly what will be published."""

    def publish(self) -> None:
        """Commit that to the sink."""

    def settle(self) -> None:
        """Tell the source what was accepted."""


def execute(plan: Plan, batch: Batch) -> None:
    """A plan of the separate-ledger profile also needs the batch to have `advance`."""
    for step in plan.steps:
        if step.role == "publish":
            batch.prepare()
        getattr(batch, step.role)()
