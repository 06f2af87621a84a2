"""The options of an ingestion. A job stores them, so any process can run it."""

import os
import re
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from kontextual.model.errors import KontextualError
from kontextual.model.limits import Limits

Identity = Literal["source-location", "content-digest"]
Count = Annotated[int, Meta(ge=1)]
Seconds = Annotated[float, Meta(gt=0, le=1e9)]
_DEFAULT = Limits()
_SIZE = re.compile(r"(\d+(?:\.\d+)?)\s*([kmgt]?)(?:i?b)?", re.IGNORECASE)
_AGE = re.compile(r"(\d+(?:\.\d+)?)\s*([smhdw])", re.IGNORECASE)
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}


class Options(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """With no `identity`, a source keeps the policy that it was last ingested under."""

    identity: Identity | None = None
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    default_ignores: bool = True
    follow_symlinks: bool = False
    extractors: dict[str, str] = {}
    encoding: str | None = None
    ocr: bool = False
    ocr_language: str = "eng"
    password_file: str | None = None  # Its path only: passwords are never stored.
    libreoffice: bool = False
    force: bool = False
    allow_deletes: bool = False
    drop_validators: tuple[str, ...] = ()
    timeout: Seconds = _DEFAULT.timeout
    max_size: Count = _DEFAULT.max_size
    max_memory: Count = _DEFAULT.max_memory
    max_depth: Count = _DEFAULT.max_depth
    max_members: Count = _DEFAULT.max_members
    max_expanded_size: Count = _DEFAULT.max_expanded_size
    attempts: Count = 3
    backoff: Seconds = 0.5

    @property
    def limits(self) -> Limits:
        return Limits(**{name: getattr(self, name) for name in Limits.__struct_fields__})


def parse_size(text: str) -> int:
    """Bytes, from a size such as `500`, `20MB` or `1.5 GiB`. Units are powers of 1,024."""
    match = _SIZE.fullmatch(text.strip())
    if not match or float(match[1]) == 0:
        raise ValueError(f"{text!r} is not a size such as 500KB, 20MB or 2GB")
    return int(float(match[1]) * 1024 ** " kmgt".index(match[2].lower() or " "))


def parse_time(text: str) -> datetime:
    """From an ISO date or time, local unless it says otherwise; or from an age such as `2h`."""
    try:
        if age := _AGE.fullmatch(text.strip()):
            return datetime.now(UTC) - timedelta(seconds=float(age[1]) * _SECONDS[age[2].lower()])
        return datetime.fromisoformat(text.strip()).astimezone(UTC)
    except (ValueError, OverflowError, OSError):
        raise ValueError(
            f"{text!r} is not a time such as 2026-03-01, or an age such as 2h"
        ) from None


def parse_options(values: Mapping[str, Any]) -> Options:
    """Options from a config file, the command line or keyword arguments."""
    values = dict(values)
    try:
        for name in ("max_size", "max_memory", "max_expanded_size"):
            if isinstance(values.get(name), str):
                values[name] = parse_size(values[name])
        for name in ("include", "exclude", "drop_validators"):
            if isinstance(values.get(name), str):
                values[name] = [values[name]]
        if values.get("password_file"):
            values["password_file"] = os.path.abspath(values["password_file"])
        options = msgspec.convert(values, Options)
        msgspec.json.encode(options)  # A job stores them, so each must be valid text.
        if options.encoding:
            "".encode(options.encoding)
    except (ValueError, TypeError, LookupError, msgspec.ValidationError) as error:
        hint = f"The options are: {', '.join(Options.__struct_fields__)}."
        hint += " The config also takes workers, executor, actor and lease."
        raise KontextualError("config.invalid", f"Wrong option: {error}.", hint) from error
    chosen = {"." + key.lstrip("*.").lower(): name for key, name in options.extractors.items()}
    return msgspec.structs.replace(options, extractors=chosen)
