"""The reducer that decides every advance, and the checks on a chain of retained work."""

from collections.abc import Iterator

from kontextual.model.envelope import damaged, digest
from kontextual.model.progress import (
    Advance,
    Applied,
    Cursor,
    DateRange,
    Decision,
    Entry,
    Position,
    Work,
)


def decide(
    advance: Advance, entry: Entry | None, earlier: Applied | None, *, definitive: bool
) -> Decision:
    """`earlier` is the receipt for the same address and publication, if one is seen.

    A view is `definitive` when no other writer can be about to commit that receipt.
    """
    if earlier:
        if earlier.advance == advance:
            return Decision("replayed", earlier.entry)
        return Decision("conflict", reason="its publication id was used for other input")
    if not definitive:
        return Decision("unknown")
    if reason := next(_conflicts(advance, entry), None):
        return Decision("conflict", reason=reason)
    return Decision("advanced", Entry(advance.definition, advance.expected + 1, advance.position))


def _conflicts(advance: Advance, entry: Entry | None) -> Iterator[str]:
    revision = entry.revision if entry else 0
    if revision != advance.expected:
        yield f"it expected revision {advance.expected}, and the ledger is at {revision}"
    if entry and entry.definition != advance.definition:
        yield "the ledger holds another definition"
    if entry and entry.position and (reason := break_between(entry.position, advance.position)):
        yield reason


def break_between(last: Position, following: Position) -> str | None:
    """Why one position cannot follow the other. Tokens are opaque, so they are never compared."""
    if isinstance(last, DateRange) and isinstance(following, DateRange):
        if following.start != last.end:
            return f"its dates {'leave a gap' if following.start > last.end else 'overlap'}"
        return None
    if not (isinstance(last, Cursor) and isinstance(following, Cursor)):
        return "its position is of another kind"
    if last.token is None:
        return "the source was exhausted"
    if (last.format, last.format_revision) != (following.format, following.format_revision):
        return "its cursor has another format"
    return None


def check_chain(work: Work) -> None:
    """Raise unless the records are a chain, or the beginning of one."""
    for fault in _chain_faults(work):
        raise damaged(fault)


def _chain_faults(work: Work) -> Iterator[str]:
    request, acquisition, prepared = work.request, work.acquisition, work.prepared
    if acquisition and not request or prepared and not acquisition:  # noqa: RUF021
        yield "a record stands without the one before it"
    if request and acquisition:
        if acquisition.request != digest(request):
            yield "the acquisition answers another request"
        if acquisition.time < request.time:
            yield "the acquisition is older than its request"
    if request and acquisition and prepared:
        if prepared.acquisition != digest(acquisition):
            yield "the publication was prepared from another acquisition"
        if prepared.time < acquisition.time:
            yield "the publication is older than its acquisition"
        if prepared.transformation != request.transformation:
            yield "the publication was made by another transformation"
        if (request.expected is None) != (prepared.position is None):
            yield "an expected revision and a proposed position must go together"
    if advance := work.advance:
        bound = request and prepared and (request.expected, prepared.position, prepared.sha256)
        if bound != (advance.expected, advance.position, advance.receipt.sha256):
            yield "the advance does not follow from what was prepared"
