"""The contracts of a flow's operations, and the compiler that holds a definition to them."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from functools import cache
from itertools import pairwise

from kontextual.model.diagnostic import Diagnostic, diagnose
from kontextual.model.envelope import Signature
from kontextual.model.errors import KontextualError
from kontextual.model.flow import (
    BUILT_IN,
    CATALOG,
    ROLES,
    Contract,
    Definition,
    Design,
    Endpoint,
    Plan,
    Profile,
    Recovery,
    Role,
    Schema,
    Step,
)

SHORT_HORIZON = 7  # Days: a flow that stops before a holiday must still be able to recover.
UNQUALIFIED = diagnose(
    "integrations.ingestion.realization.unqualified",
    "Compiling proves the declaration, not that the source and the sink keep their promises.",
    "Hold a sink of your own to `kontextual.testing.check_sink`.",
    "warning",
)
_SELECTION, _FILES, _RECORDS = Schema("selection"), Schema("files"), Schema("change-records")
_RECEIPT, _COVERAGE, _NOTHING = Schema("receipt"), Schema("coverage"), Schema("nothing")


def contracts_for(source: str, sink: str) -> dict[Role, Contract]:
    """The operations between these types. Files reach an outside sink as change records."""
    settle = Contract(f"{source}.settle", 1, _COVERAGE, _NOTHING, ("settled",))
    if sink == CATALOG:
        taken = _RECORDS if source == "changes" else _FILES
        return {
            "acquire": Contract(f"{source}.acquire", 1, _SELECTION, taken, ("acquired",)),
            "publish": Contract("catalog.publish", 1, _FILES, _COVERAGE, ("published",)),
            "settle": settle,
        }
    return {
        "acquire": Contract(f"{source}.acquire-records", 1, _SELECTION, _RECORDS, ("acquired",)),
        "publish": Contract(f"{sink}.publish", 1, _RECORDS, _RECEIPT, ("published",)),
        "advance": Contract("ledger.advance", 1, _RECEIPT, _COVERAGE, ("advanced",)),
        "settle": settle,
    }


def design(source: Endpoint, sink: Endpoint) -> Design:
    """A design with each operation pinned as it is today."""
    profile: Profile = "atomic" if sink.type == CATALOG else "separate-ledger"
    contracts = contracts_for(source.type, sink.type)
    return Design(profile, source, sink, {role: c.pin for role, c in contracts.items()})


def compile_flow(definition: Definition, contracts: Iterable[Contract] | None = None) -> Plan:
    """The plan for a definition. Raises on the first fault."""
    shape = definition.design
    if contracts is None:
        contracts = contracts_for(shape.source.type, shape.sink.type).values()
    for code, cause in _faults(shape, {contract.name: contract for contract in contracts}):
        message = f"The flow {definition.name} does not compile: {cause}."
        raise KontextualError(f"flow.{code}", message, _HINTS.get(code))
    steps = tuple(Step(role, shape.operations[role]) for role in ROLES[shape.profile])
    return Plan(definition.pin, steps, (UNQUALIFIED,))


_HINTS = {
    "contract_changed": "Accept the new contract with `kontextual flow migrate`.",
    "schema_mismatch": "Pair the source with a sink that takes what it gives.",
}


def _faults(shape: Design, contracts: Mapping[str, Contract]) -> Iterator[tuple[str, str]]:
    roles = ROLES[shape.profile]
    if set(shape.operations) != set(roles):
        yield "roles", f"the {shape.profile} profile has the roles {', '.join(roles)}"
    pins = [shape.operations[role] for role in roles]
    for pin in pins:
        if pin.name not in contracts:
            yield "contract_missing", f"there is no contract for {pin.name}"
        contract = contracts[pin.name]
        if contract.pin != pin:
            yield "contract_changed", f"the contract of {pin.name} has changed"
        if len(contract.successes) != 1:
            yield "outcomes", f"{pin.name} must have exactly one success outcome"
        for promise in ("stable_retry_identity", "reconciles", "reuses_duplicates"):
            if not getattr(contract, promise):
                yield "not_recoverable", f"{pin.name} does not promise {promise}"
    for one, following in pairwise(contracts[pin.name] for pin in pins):
        if one.result != following.input:
            gives, takes = (f"{s.name} {s.revision}" for s in (one.result, following.input))
            yield "schema_mismatch", f"{one.name} gives {gives}, but {following.name} takes {takes}"


@cache
def ingest_definition() -> Definition:
    """What a plain `ingest` runs."""
    shape = design(Endpoint("files", "files"), Endpoint(CATALOG, CATALOG))
    return Definition(BUILT_IN, 1, Signature("kontextual", datetime.fromtimestamp(0, UTC)), shape)


@cache
def ingest_plan() -> Plan:
    return compile_flow(ingest_definition())


def judge_recovery(recovery: Recovery) -> list[Diagnostic]:
    """A warning for each way in which a crash could lose or double a batch."""
    doubts = [
        (recovery.retains_input, "input_not_retained", "Prepared input dies with this process."),
        (recovery.safe_retry, "retry_unsafe", "The sink may apply a batch twice if it is resent."),
        (recovery.atomic_receipt, "receipt_not_atomic", "Data and receipt are written apart."),
        (recovery.visible_receipts, "receipt_visibility_weak", "A receipt may exist unseen."),
    ]
    found = [(code, message) for promised, code, message in doubts if not promised]
    for part, days in recovery.horizons.items():
        if days is None:
            found.append((f"{part}_horizon_unknown", f"It is unknown how long the {part} is kept."))
        elif days < SHORT_HORIZON:
            found.append((f"{part}_horizon_short", f"The {part} is kept for only {days:g} days."))
    return [diagnose(f"flow.recovery.{code}", text, severity="warning") for code, text in found]
