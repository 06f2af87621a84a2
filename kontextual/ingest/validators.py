"""A source remembers its validators, so that a run without one publishes nothing past it."""

from kontextual.ledger.drivers.database import Database
from kontextual.ledger.queries import roots, sources
from kontextual.ledger.queries.roots import Root
from kontextual.model.diagnostic import diagnose
from kontextual.model.extraction import Extraction
from kontextual.model.item import Item
from kontextual.model.options import Options
from kontextual.model.uri import is_within, to_path
from kontextual.plugin.registry import Registry
from kontextual.plugin.routing import BLOCKED, mark_of
from kontextual.rules.ignore import IgnoreRules


def present(registry: Registry) -> set[str]:
    return {validator.info.name for validator in registry.all("validator")}


def still_wanted(root: Root, registry: Registry, options: Options) -> set[str]:
    """The root's validators, but for those that the user has dropped or disabled."""
    dropped = {*options.drop_validators, *registry.blueprint.disabled}
    # An upgraded workspace may know a plugin only by its mark, until it is loaded again.
    marks = map(mark_of, [*registry.added(), *(f"validator {name}" for name in dropped)])
    return set(root.validators).difference(dropped, marks)


class MissingValidators:
    """The validators that sources were read with, and that this process lacks."""

    def __init__(self, db: Database, registry: Registry, options: Options) -> None:
        self._db = db
        self._lacking = [
            (root.uri, IgnoreRules(root.uri, root.options), min(missing))
            for root in roots.with_validators(db).values()
            if (missing := still_wanted(root, registry, options) - present(registry))
        ]

    def refusal(self, item: Item) -> Extraction | None:
        """Why the file must wait, if it belongs to a source that lacks a validator."""
        for root, rules, name in self._lacking:
            if not item.skip and is_within(item.uri, root) and not rules.of_uri(item.uri):
                message = f"It waits for the validator {name}, which {to_path(root)} was read with."
                hint = f"Load it with --plugin, or do without: --drop-validator {name}."
                found = diagnose("validation.validator_missing", message, hint)
                return Extraction("quarantined", BLOCKED, diagnostics=(found,))
        return None

    def verdict(self, item: Item) -> Extraction | None:
        """As `refusal`, but a file that was found bad, and is unchanged, keeps its reason."""
        refusal = self.refusal(item)
        known = refusal and sources.records(self._db, [item.uri]).get(item.uri)
        if known and known.token == item.token and known.verdict in ("failed", "quarantined"):
            return Extraction(known.verdict, known.recipe, diagnostics=known.diagnostics)
        return refusal
