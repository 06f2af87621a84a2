"""Tell one path's story, from the ledger and a look at the source."""

from typing import Any, Literal

from kontextual.ingest.scan import ignore_rules
from kontextual.ledger.drivers.database import Database
from kontextual.ledger.queries import assets, children, roots, sources
from kontextual.ledger.queries.roots import Root
from kontextual.ledger.queries.sources import Record
from kontextual.model.asset import Explanation
from kontextual.model.diagnostic import valid
from kontextual.model.item import Item, Scan
from kontextual.model.job import moment
from kontextual.model.uri import MEMBER, to_path
from kontextual.plugin.registry import Registry

Facts = dict[str, Any]


def explain(db: Database, registry: Registry, uri: str) -> Explanation:
    record = sources.records(db, [uri]).get(uri)
    root = roots.nearest(roots.load(db), uri)
    found = _look(registry, uri) if MEMBER not in uri else None
    facts = _of_record(db, record, found) if record else _of_stranger(db, uri, root, found)
    rule = root and ignore_rules(db, root.uri, root.options).of_uri(uri, found == "folder")
    if job_id := children.unfinished_for(db, [uri]).get(uri):
        reason, hint = "It is queued or being read.", "`kontextual work` runs the queue."
        facts |= {"status": "pending", "reason": reason, "hint": hint, "job_id": job_id}
    elif rule and facts["status"] == "never_seen":
        hint = (
            "--no-default-ignores reads it." if "default rule" in rule else "Change the patterns."
        )
        facts = {"status": "ignored", "reason": f"It is ignored by {rule}.", "hint": hint}
    elif rule and record and not record.deleted:
        facts["reason"] += f" The last scan passed over it, as it is ignored by {rule}."
    facts["reason"] = valid(facts["reason"])
    return Explanation(uri=uri, **facts)


def _look(registry: Registry, uri: str) -> Item | Literal["folder", "missing"] | None:
    """What is there now; None if the source cannot tell."""
    try:
        entries = registry.connector_for(uri).list(Scan(uri, lambda *_: "only the path itself"))
        first = next(iter(entries), None)
    except (FileNotFoundError, NotADirectoryError):
        return "missing"
    except Exception:  # The ledger's side of the story is still worth telling.
        return None
    return first if isinstance(first, Item) and first.uri == uri else "folder"


def _of_record(db: Database, record: Record, found: Item | str | None) -> Facts:
    facts: Facts = {"diagnostics": record.diagnostics, "job_id": record.job_id}
    copies: list[str] = []
    if record.asset_id:
        seq = assets.locate(db, record.uri)
        live, stale = assets.place(db, seq)
        copies = [copy.uri for copy in live]
        facts |= {"asset_id": record.asset_id, "versions": assets.versions(db, seq)}
        facts["stale"] = stale and record.uri in copies
    if record.deleted:
        facts |= _of_deleted(record, copies)
    elif record.verdict == "succeeded":
        facts |= {"status": "ingested", "reason": "It is ingested."}
    else:
        cause = record.diagnostics[0]
        kept = " Its last good version is kept, marked stale." if facts.get("stale") else ""
        facts |= {"status": record.verdict, "reason": cause.message + kept, "hint": cause.hint}
    if any(cause.code == "source.link_skipped" for cause in record.diagnostics):
        return facts  # The look followed the link, as no scan does.
    if isinstance(found, Item):
        if found.token == record.token and not record.deleted:
            facts["on_disk"] = "unchanged"
            facts["reason"] += " It is unchanged since."
        else:
            facts |= {"on_disk": "changed", "hint": "It has changed since: ingest again."}
    elif found:
        facts["on_disk"] = "missing"
        if record.held:
            facts["reason"] += " It is gone, and its deletion is held."
            facts["hint"] = "Put it back, or ingest its folder with --allow-deletes."
        elif not record.deleted:
            facts["hint"] = "It is gone: ingest its folder."
    return facts


def _of_deleted(record: Record, copies: list[str]) -> Facts:
    when = moment(record.deleted or 0)
    facts: Facts = {"deleted_at": when, "diagnostics": ()}
    on = f"{when:%Y-%m-%d %H:%M:%S} UTC"
    if record.moved_to:
        place = copies[0] if copies and record.moved_to not in copies else record.moved_to
        reason, hint = f"It moved to {to_path(place)} ({on}).", "Ask about the new path."
        return facts | {"status": "moved", "moved_to": place, "reason": reason, "hint": hint}
    if erased := [found for found in record.diagnostics if found.code == "source.erased"]:
        return facts | {"status": "deleted", "reason": erased[0].message, "hint": erased[0].hint}
    hint = "Put the file back and ingest again to restore it."
    return facts | {"status": "deleted", "reason": f"It was found deleted on {on}.", "hint": hint}


def _of_stranger(db: Database, uri: str, root: Root | None, found: Item | str | None) -> Facts:
    if count := sources.count_within(db, uri):
        reason = f"It is a folder with {count:,} known files."
        return {"status": "folder", "reason": reason, "hint": "Ask about a file in it."}
    if sources.any_within(db, uri):
        reason = "It was a folder, whose files have all been deleted or moved."
        return {"status": "folder", "reason": reason, "hint": "Ask about a file that was in it."}
    if found == "missing":
        reason, hint = "It was never seen, and does not exist.", "Check the path."
    elif MEMBER in uri:
        reason, hint = "No such member was seen.", "`kontextual show` lists a container's members."
    elif root:
        reason = f"No scan of {to_path(root.uri)} has seen it: it is new, or could not be listed."
        hint = "Ingest again."
    else:
        reason, hint = "It lies in no source that was ingested.", "Ingest it, or its folder."
    on_disk = "missing" if found == "missing" else None
    return {"status": "never_seen", "reason": reason, "hint": hint, "on_disk": on_disk}
