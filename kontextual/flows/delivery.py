"""Get a sink's receipt for a publication, never guessing what became of it."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from kontextual.jobs.context import Stopped
from kontextual.model.diagnostic import printable
from kontextual.model.envelope import MAX_IDENTITY
from kontextual.model.errors import KontextualError
from kontextual.model.phase import Phase
from kontextual.model.publication import Publication, Receipt
from kontextual.plugin.ports import Sink


def deliver(
    sink: Sink,
    publication: Publication,
    settings: Mapping[str, Any],
    was_sent: bool,
    enter: Callable[[Phase], None],
) -> Receipt:
    """`enter` records the job's phase. One left at publishing or reconciling is in doubt.

    The sink is asked first. That resolves an earlier doubt, and lets a sink that cannot be
    reached at all fail plainly, before anything is sent. Where receipts are not visible, a
    missing one proves nothing: what `was_sent` stays in doubt, and is resent only if that is safe.
    """

    def call(method: Callable[[Publication, Mapping[str, Any]], object]) -> Receipt | None:
        with blamed(sink):
            answer = method(publication, settings)
        return None if answer is None else _verified(answer, publication, sink)

    if receipt := call(sink.reconcile):
        return receipt
    if was_sent and not (sink.info.visible_receipts or sink.info.safe_retry):
        message = f"The {sink.info.name} sink shows no receipt, and could apply it a second time."
        raise KontextualError("sink.failed", message)
    enter(Phase.PUBLISHING)
    try:
        return _verified(call(sink.publish), publication, sink)
    except KontextualError:
        enter(Phase.RECONCILING)
        if receipt := call(sink.reconcile):
            return receipt
        if sink.info.visible_receipts:
            enter(Phase.RUNNING)
        raise


@contextmanager
def blamed(sink: Sink) -> Iterator[None]:
    try:
        yield
    except (KontextualError, Stopped):
        raise
    except Exception as error:
        cause = printable(error if isinstance(error, OSError) else repr(error))
        message = f"The {sink.info.name} sink failed: {cause}."
        hint = "Mend the destination, and run the flow again."
        raise KontextualError("sink.failed", message, hint, isinstance(error, OSError)) from None


def _verified(answer: object, publication: Publication, sink: Sink) -> Receipt:
    if (
        isinstance(answer, Receipt)
        and (answer.publication_id, answer.sha256) == (publication.id, publication.sha256)
        and isinstance(answer.locator, str)
        and 0 < len(answer.locator.encode()) <= MAX_IDENTITY
    ):
        # A subclass of str, such as a SQLAlchemy name, could not be stored.
        return Receipt(publication.id, publication.sha256, answer.locator.encode().decode())
    message = f"The {sink.info.name} sink gave no receipt for the bytes of {publication.id}."
    raise KontextualError("sink.receipt_invalid", message, "Look at what the destination holds.")
