"""The compiler, the reducer, the envelope and the chain: pure decisions."""

import math
from datetime import date, timedelta

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from kontextual import KontextualError
from kontextual.model.envelope import Envelope, digest
from kontextual.model.flow import Definition, Endpoint, Recovery, Schema
from kontextual.model.progress import Address, Applied, Cursor, DateRange, Entry, Work
from kontextual.rules.contracts import compile_flow, contracts_for, design, judge_recovery
from kontextual.rules.progress import check_chain, decide
from tests.flows.support import DEFINITION, NOON, SIGNED, advance, chain

CONTRACTS = contracts_for("changes", "jsonl")
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63) | st.floats(-1e9, 1e9) | st.text(),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(), inner, max_size=4),
)


def days(start, end):
    return DateRange(date(2024, 5, start), date(2024, 5, end))


def refusal(action, *arguments):
    with pytest.raises(KontextualError) as caught:
        action(*arguments)
    return caught.value.diagnostic


def test_a_plan_names_its_definition_and_roles_and_always_warns():
    plan = compile_flow(DEFINITION)
    assert plan == compile_flow(DEFINITION)
    assert plan.definition == DEFINITION.pin
    assert [step.role for step in plan.steps] == ["acquire", "publish", "advance", "settle"]
    assert [d.code for d in plan.diagnostics] == ["integrations.ingestion.realization.unqualified"]
    atomic = design(Endpoint("inbox", "inbox"), Endpoint("catalog", "catalog"))
    steps = compile_flow(replace(DEFINITION, design=atomic)).steps
    assert [step.role for step in steps] == ["acquire", "publish", "settle"]


@pytest.mark.parametrize(
    ("edit", "code"),
    [
        ({"input": Schema("other")}, "flow.schema_mismatch"),
        ({"input": Schema("change-records", 2)}, "flow.schema_mismatch"),
        ({"successes": ()}, "flow.outcomes"),
        ({"successes": ("published", "queued")}, "flow.outcomes"),
        ({"stable_retry_identity": False}, "flow.not_recoverable"),
        ({"reconciles": False}, "flow.not_recoverable"),
        ({"reuses_duplicates": False}, "flow.not_recoverable"),
    ],
)
def test_an_unfit_contract_is_rejected(edit, code):
    contracts = CONTRACTS | {"publish": replace(CONTRACTS["publish"], **edit)}
    pinned = replace(DEFINITION.design, operations={r: c.pin for r, c in contracts.items()})
    assert (
        refusal(compile_flow, replace(DEFINITION, design=pinned), contracts.values()).code == code
    )


def test_a_missing_or_changed_contract_is_rejected():
    *others, last = CONTRACTS.values()
    assert refusal(compile_flow, DEFINITION, others).code == "flow.contract_missing"
    changed = [*others, replace(last, revision=2)]
    assert refusal(compile_flow, DEFINITION, changed).code == "flow.contract_changed"


def test_a_definition_is_never_read_as_the_other_profile_or_with_unknown_fields():
    assert Definition.open(DEFINITION.seal()) == DEFINITION
    relabelled = replace(DEFINITION.seal(), kind="atomic definition")
    assert "profile" in refusal(Definition.open, relabelled).message
    atomic = replace(DEFINITION, design=replace(DEFINITION.design, profile="atomic"))
    assert refusal(compile_flow, atomic).code == "flow.roles"
    fields = msgspec.to_builtins(DEFINITION.design) | {"extra": 1}
    sealed = Envelope.seal("separate-ledger definition", "index", 1, SIGNED, fields)
    assert "unknown field `extra`" in refusal(Definition.open, sealed).message


def test_each_weakness_in_recovery_has_its_code():
    promises = ("retains_input", "safe_retry", "atomic_receipt", "visible_receipts")
    strong = Recovery(**dict.fromkeys(promises, True), horizons={"sink": math.inf})
    assert judge_recovery(strong) == []
    horizons = {"input": 0, "sink": None, "ledger": 6}
    weak = Recovery(**dict.fromkeys(promises, False), horizons=horizons)
    assert [found.code.removeprefix("flow.recovery.") for found in judge_recovery(weak)] == [
        "input_not_retained",
        "retry_unsafe",
        "receipt_not_atomic",
        "receipt_visibility_weak",
        "input_horizon_short",
        "sink_horizon_unknown",
        "ledger_horizon_short",
    ]


@given(VALUES, st.text(min_size=1, max_size=20), st.integers(1, 99))
def test_an_envelope_survives_storage(value, identity, revision):
    sealed = Envelope.seal("kind", identity, revision, SIGNED, value)
    stored = Envelope.read(msgspec.json.encode(sealed))
    assert stored == sealed
    assert stored.open("kind", object) == value


@pytest.mark.parametrize(
    "edit", [{"payload": "[2]"}, {"sha256": "0" * 64}, {"revision": 0}, {"kind": ""}, {"more": 1}]
)
def test_a_tampered_envelope_is_refused(edit):
    fields = msgspec.to_builtins(Envelope.seal("kind", "name", 1, SIGNED, [1])) | edit
    assert refusal(Envelope.read, msgspec.json.encode(fields)).code == "flow.record_invalid"


def test_the_order_of_keys_is_no_part_of_a_digest():
    assert digest({"a": 1, "b": 2}) == digest({"b": 2, "a": 1})


@given(*[st.lists(st.text('a/",', min_size=1, max_size=3), min_size=4, max_size=4)] * 2)
def test_no_two_addresses_collide(one, other):
    assert (Address(*one).key == Address(*other).key) == (one == other)


def test_identities_tokens_and_ranges_have_bounds():
    assert Address("é" * 512, "s", "d").flow and Cursor(" " * 16_384, "f").token == " " * 16_384
    for wrong in (
        lambda: Address("é" * 513, "s", "d"),
        lambda: Cursor("x" * 16_385, "f"),
        lambda: days(2, 2),
    ):
        with pytest.raises(ValueError, match="must"):
            wrong()


@pytest.mark.parametrize(
    ("last", "proposed", "reason"),
    [
        (days(1, 2), advance("b", 0, days(2, 3)), "expected revision 0"),
        (days(1, 2), advance("b", 1, definition=replace(DEFINITION.pin, revision=2)), "definition"),
        (days(1, 2), advance("b", 1, days(3, 4)), "gap"),
        (days(1, 3), advance("b", 1, days(2, 4)), "overlap"),
        (days(1, 2), advance("b", 1), "another kind"),
        (Cursor("1", "old"), advance("b", 1), "another format"),
        (Cursor("1", "test", 2), advance("b", 1), "another format"),
        (Cursor(None, "test"), advance("b", 1), "exhausted"),
    ],
)
def test_each_conflict(last, proposed, reason):
    entry = Entry(DEFINITION.pin, 1, last)
    decision = decide(proposed, entry, None, definitive=True)
    assert (decision.result, decision.entry) == ("conflict", None)
    assert reason in decision.reason
    assert decide(proposed, entry, None, definitive=False).result == "unknown"


@given(st.lists(st.tuples(st.sampled_from("abcd"), st.integers(0, 3), st.booleans()), max_size=30))
def test_the_reducer_applies_each_publication_and_each_revision_once(proposals):
    entry, receipts = None, {}
    for publication, expected, definitive in proposals:
        proposed, earlier = advance(publication, expected), receipts.get(publication)
        decision = decide(proposed, entry, earlier, definitive=definitive)
        if earlier:
            same = earlier.advance == proposed
            wanted = ("replayed", earlier.entry) if same else ("conflict", None)
        elif not definitive:
            wanted = "unknown", None
        elif expected != len(receipts):
            wanted = "conflict", None
        else:
            entry = Entry(DEFINITION.pin, expected + 1, proposed.position)
            receipts[publication] = Applied(proposed, entry)
            wanted = "advanced", entry
        assert (decision.result, decision.entry) == wanted


@pytest.mark.parametrize(
    ("record", "edit", "reason"),
    [
        ("acquisition", {"request": "0"}, "another request"),
        ("acquisition", {"time": NOON - timedelta(1)}, "older than its request"),
        ("prepared", {"acquisition": "0"}, "another acquisition"),
        ("prepared", {"time": NOON - timedelta(1)}, "older than its acquisition"),
        ("prepared", {"transformation": replace(DEFINITION.pin, revision=2)}, "transformation"),
        ("prepared", {"position": None}, "go together"),
        ("advance", {"expected": 5}, "does not follow"),
    ],
)
def test_a_broken_chain_is_rejected_and_its_sound_beginning_is_not(record, edit, reason):
    whole = chain()
    broken = replace(whole, **{record: replace(getattr(whole, record), **edit)})
    assert reason in refusal(check_chain, broken).message
    check_chain(Work(*msgspec.structs.astuple(broken)[: Work.__struct_fields__.index(record)]))


@pytest.mark.parametrize("record", ["request", "acquisition"])
def test_no_record_stands_without_the_one_before_it(record):
    check_chain(chain())
    assert "before it" in refusal(check_chain, replace(chain(), **{record: None})).message
