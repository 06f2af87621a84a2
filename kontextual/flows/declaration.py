"""From what a user declared to a definition, and what it says about recovery."""

import math
import re
from typing import Any

import msgspec

from kontextual.flows.connected import Connected
from kontextual.flows.dated import Dated
from kontextual.flows.inbox import Inbox
from kontextual.flows.sources import Changes, FlowSource
from kontextual.model.diagnostic import valid
from kontextual.model.errors import AdapterUnavailableError, KontextualError
from kontextual.model.flow import BUILT_IN, CATALOG, Design, Difference, Endpoint, Flow, Recovery
from kontextual.model.plugin import SinkInfo
from kontextual.model.progress import Address
from kontextual.model.uri import is_within, to_uri
from kontextual.plugin.registry import Registry
from kontextual.rules import contracts

SOURCES: dict[str, Any] = {
    "changes": Changes,
    "connector": Connected,
    "dated": Dated,
    "inbox": Inbox,
}
_SECRET_KEY = re.compile(
    r"(?:^|[_-])(?:password|passwd|secret|token|authorization|(?:api|secret|access)[_-]?key)$",
    re.IGNORECASE,
)
_SECRET_VALUE = re.compile(
    r"://[^/:@]*:.*@"  # In front of a URL's host.
    r"|[?&;][\w-]*(?:password|pwd|signature|sig|token|secret|(?:api|access|account)[_-]?key)="
    r"|(?:^|[\s=+]|%3B)(?:password|pwd)\s*(?:=|%3D)",  # In a libpq or ODBC connection string.
    re.IGNORECASE,
)
_CATALOG = SinkInfo(
    name=CATALOG, version="1", atomic_receipt=True, visible_receipts=True, retention_days=math.inf
)


def design_of(flow: Flow, registry: Registry) -> Design:
    try:
        if flow.name == BUILT_IN:
            raise ValueError("that is the name of the built-in flow")
        _refuse_secrets({"source": flow.source, "sink": flow.sink})
        source, sink = _endpoint(_with_storable_path(flow.source)), _endpoint(flow.sink)
        Address(flow.name, source.name, sink.name)
        info = _sink_info(sink, registry)
        if missing := set(info.required) - sink.settings.keys():
            raise ValueError(f"the sink {sink.type} needs `{min(missing)}`")
        if unknown := sink.settings.keys() - {*info.required, *info.optional}:
            raise ValueError(f"the sink {sink.type} has no setting `{min(unknown)}`")
        if sink.type != CATALOG and hasattr(plugin := registry.named("sink", sink.type), "check"):
            plugin.check(sink.settings)
        complete = msgspec.json.decode(msgspec.json.encode(source_of(source)))
        source_of(source).check(registry)
        _refuse_loop(source, sink)
    except UnicodeError as error:
        text = getattr(error, "object", error)
        message = f"The flow {flow.name} is wrongly declared: {text} is not UTF-8."
        raise KontextualError("flow.invalid", message) from None
    except (ValueError, TypeError, msgspec.ValidationError) as error:
        message = f"The flow {flow.name} is wrongly declared: {error}."
        raise KontextualError("flow.invalid", message) from None
    except AdapterUnavailableError as error:
        found = error.diagnostic
        message = f"The flow {flow.name} cannot run. {found.message}"
        raise AdapterUnavailableError(found.code, message, found.hint) from None
    return contracts.design(Endpoint(source.type, source.name, complete), sink)


def source_of(endpoint: Endpoint) -> FlowSource:
    if endpoint.type not in SOURCES:
        raise ValueError(f"the source's type must be one of {', '.join(SOURCES)}")
    source: FlowSource = msgspec.convert(endpoint.settings, SOURCES[endpoint.type])
    return source


def shares_inbox(one: dict[str, Any], other: dict[str, Any]) -> bool:
    """Whether two declared sources would take each other's files."""
    if not all(s.get("type") == "inbox" and s.get("path") for s in (one, other)):
        return False
    try:
        first, second = Inbox(str(one["path"])), Inbox(str(other["path"]))
    except ValueError:
        return False  # That is said when the flow itself is checked.
    return first.takes_from(second) or second.takes_from(first)


def recovery_of(design: Design, registry: Registry, durable: bool) -> Recovery:
    info = _sink_info(design.sink, registry)
    ours = math.inf if durable else 0.0
    return Recovery(
        retains_input=durable,
        safe_retry=info.safe_retry,
        atomic_receipt=info.atomic_receipt,
        visible_receipts=info.visible_receipts,
        horizons={"input": ours, "sink": info.retention_days, "ledger": ours},
    )


def differences(stored: Design | None, declared: Design) -> list[Difference]:
    old, new = _flat(stored) if stored else {}, _flat(declared)
    changed = [key for key in old | new if old.get(key) != new.get(key)]
    return [Difference(key, old.get(key), new.get(key)) for key in sorted(changed)]


def _flat(design: Design) -> dict[str, Any]:
    fields: dict[str, Any] = {"profile": design.profile}
    for side, end in (("source", design.source), ("sink", design.sink)):
        settings = {"type": end.type, "name": end.name} | end.settings
        fields |= {f"{side}.{key}": value for key, value in settings.items()}
    for role, pin in design.operations.items():
        fields[f"operations.{role}"] = f"{pin.name} {pin.revision} {pin.fingerprint[:12]}"
    return fields


def _endpoint(declared: dict[str, Any]) -> Endpoint:
    settings = msgspec.json.decode(msgspec.json.encode(declared, enc_hook=_unstorable))
    if not isinstance(kind := settings.pop("type", None), str):
        raise ValueError("a source and a sink each need a `type`")
    return Endpoint(kind, str(settings.pop("name", kind)), settings)


def _with_storable_path(source: dict[str, Any]) -> dict[str, Any]:
    """JSON cannot hold a folder's name that is not UTF-8, and a URI can."""
    path = source.get("path")
    is_unfit = isinstance(path, str) and valid(path) != path
    return source | {"path": to_uri(source["path"])} if is_unfit else source


def _unstorable(value: object) -> object:
    raise TypeError(f"a definition holds data only, and no {type(value).__name__}")


def _sink_info(sink: Endpoint, registry: Registry) -> SinkInfo:
    return _CATALOG if sink.type == CATALOG else registry.named("sink", sink.type).info


def _refuse_loop(source: Endpoint, sink: Endpoint) -> None:
    place = str(sink.settings.get("path") or sink.settings.get("url", "")).removeprefix(
        "sqlite:///"
    )
    is_local = source.type == "inbox" and place.startswith("/")
    if is_local and is_within(to_uri(place), to_uri(source.settings["path"])):
        raise ValueError("its sink lies in its inbox, so it would take its own output")


def _refuse_secrets(value: object, key: str = "") -> None:
    if isinstance(value, dict):
        for name, inner in value.items():
            _refuse_secrets(inner, str(name))
    elif isinstance(value, list | tuple):
        for inner in value:
            _refuse_secrets(inner, key)
    elif isinstance(value, str) and (_SECRET_KEY.search(key) or _SECRET_VALUE.search(value)):
        raise ValueError(
            f"`{key}` seems to hold a secret, and definitions are stored. "
            "Put it in the environment; the sql sink reads the variable that `password_env` names"
        )
