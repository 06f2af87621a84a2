"""Queue a job for each new or changed member of a listed container, and seal it once they are read.

Until then its recipe is not current, so if the job never ends, the next scan lists it again.
"""

from functools import cache

from kontextual.ledger.drivers.database import Database
from kontextual.ledger.queries import children, members, sources
from kontextual.ledger.queries.children import Child
from kontextual.ledger.queries.jobs import Parent
from kontextual.model.extraction import Reading
from kontextual.model.listing import Listed, Listing
from kontextual.model.uri import MEMBER
from kontextual.plugin.routing import AGAIN, Router, combine
from kontextual.rules.numbering import Marks, member_uris


def queue_members(db: Database, job: Parent, router: Router, child: Child, read: Reading) -> int:
    """Within the transaction that takes the container's reading. Gives the number of new jobs."""
    listing, container = read.listing, read.item
    assert listing and read.extraction
    is_current, force = cache(router.is_current), job.request.options.force
    retries = job.summary.retries_known or child.asked_again
    again = members.with_problems(db, container.uri) if retries else set()
    children.drop_members(db, job.seq, container.uri)
    seqs, queued = db.numbers("jobs", listing.count), 0
    listed: set[int] = set()  # Hashes, as the URIs of a large mailbox would fill the memory.
    is_known = sources.any_within(db, container.uri + MEMBER)
    for page in listing.entries():
        named = [(container.uri + MEMBER + e.path, Marks((e.token,), e.key)) for e in page]
        known = members.known_as(db, [uri for uri, _ in named]) if is_known else members.Known(db)
        wanted = []
        for uri, entry in zip(member_uris(named, known.former), page, strict=True):
            if is_known:
                listed.add(hash(uri))
            token, recipe = known.live.get(uri, ("", AGAIN))
            if force or uri in again or token != entry.stored_token or not is_current(recipe):
                # They are read in the container's order, as a compressed tar allows no other.
                wanted.append((seqs[entry.place], uri, Listed(container, read.sniffed, entry)))
        if wanted:
            children.add_numbered(db, job, wanted)
        queued += len(wanted)
    dropped = members.dropped(db, container.uri, lambda uri: hash(uri) in listed)
    read.listing = Listing(listing.count, [], dropped, listing.count - queued)
    read.extraction.recipe = combine(read.extraction.recipe, [AGAIN])
    return queued


def is_outdated(db: Database, listed: Listed) -> bool:
    """Whether the ledger has another state of the container than the member was listed in."""
    rows = sources.tokens(db, [listed.container.uri])
    return not rows or rows[0][2] != listed.container.token


def seal(db: Database, job: Parent) -> None:
    """Within the transaction that ends the job."""
    for child, uri, detail in children.listed(db, job.seq):
        children.adopt_warnings(db, job.seq, child, uri, detail)
        record = sources.records(db, [uri]).get(uri)
        is_ours = record and record.job_id == job.job_id
        if record and is_ours and not members.any_unpublished(db, uri, job.seq, job.job_id):
            own = record.recipe.partition("\n")[0]
            members.set_recipe(db, uri, combine(own, members.recipes(db, uri)))
