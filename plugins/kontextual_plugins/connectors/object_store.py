"""Object stores and any other file system that fsspec has a driver for."""

import errno
import importlib.util
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from kontextual import (
    AdapterUnavailableError,
    ConnectorInfo,
    Diagnostic,
    Item,
    Permissions,
    Scan,
    decode_path,
    encode_path,
    hookimpl,
)

_EXTRA = "Install kontextual with its `s3` extra."
_VERSION_KEYS = ("ETag", "etag", "generation", "CRC")
_TIME_KEYS = ("LastModified", "last_modified", "mtime", "updated", "modify", "created")
_UNREACHABLE = Diagnostic(
    "source.unavailable", "The driver takes its name for a version's.", "Rename it.", "warning"
)
# An ingestion has its own retries, so the driver need not take minutes to give up.
_S3 = {"config_kwargs": {"retries": {"max_attempts": 2, "mode": "standard"}}}


class ObjectStore:
    """Its options hold a table of driver arguments for each scheme."""

    info = ConnectorInfo(
        name="fsspec",
        version="1",
        schemes=("s3", "*"),
        source_types=("object", "prefix"),
        capabilities=("remote",),
    )

    def __init__(self) -> None:
        self._options: Mapping[str, Any] = {}

    def configure(self, options: Mapping[str, Any]) -> None:
        self._options = options

    def unavailable(self) -> str | None:
        return None if importlib.util.find_spec("fsspec") else f"It needs fsspec. {_EXTRA}"

    def list(self, scan: Scan) -> Iterator[Item]:
        system, root = self._open(scan.root)
        with _as_os_errors():
            system.invalidate_cache()
            try:
                details = system.info(root)
            except FileNotFoundError:
                if scan.root.count("/") < 3 or not scan.root.startswith("s3"):
                    raise
                system.ls(root.partition("/")[0])  # A prefix is empty only if its bucket answers.
                return
            if details["type"] == "file":
                yield _item(scan.root, details)
                return
            # A driver that walks takes a failed listing for an empty one unless it is told not to.
            flat = {} if scan.root.startswith("s3") else {"on_error": "raise"}
            found = system.find(root, detail=True, **flat)
        base = scan.root.rstrip("/") + "/"
        for name, details in sorted(found.items()):
            if details["type"] == "file" and not name.endswith("/"):
                yield _item(base + encode_path(name[len(root) :].removeprefix("/")), details)

    def read(self, item: Item, limit: int) -> tuple[bytes, Item]:
        """The listed item comes back as it is: if the object has changed, so has its next ETag."""
        system, path = self._open(item.uri)
        with _as_os_errors():
            # A range also spares a request for the size, but an empty object has none to give.
            return system.cat_file(path, **({"start": 0, "end": limit} if item.size else {})), item

    def _open(self, uri: str) -> tuple[Any, str]:
        from fsspec.core import url_to_fs

        scheme = uri.partition("://")[0]
        arguments = (_S3 if scheme == "s3" else {}) | self._options.get(scheme, {})
        try:  # Without the path, in which a `::` or `?` is only part of a name.
            site = "/".join(uri.split("/")[:3])
            system, _ = url_to_fs(site, use_listings_cache=False, **arguments)
        except (ImportError, ValueError) as error:
            hint = _EXTRA if scheme == "s3" else "Install the fsspec driver for it."
            message = f"No driver can read {scheme}:// sources: {error}."
            raise AdapterUnavailableError("adapter.unavailable", message, hint) from error
        return system, system._strip_protocol(decode_path(uri))


def _item(uri: str, details: Mapping[str, Any]) -> Item:
    """Times are often whole seconds, so a store's own version mark comes first."""
    mark = next((details[key] for key in _VERSION_KEYS + _TIME_KEYS if details.get(key)), "")
    owner = details.get("Owner", {}).get("DisplayName")
    skip = _UNREACHABLE if "?versionId=" in details["name"] else None
    size = details["size"] or 0
    return Item(uri, f"{size} {mark}", size, Permissions(owner), skip=skip)


@contextmanager
def _as_os_errors() -> Iterator[None]:
    """Drivers raise their own errors for time-outs and broken connections, which may pass."""
    try:
        yield
    except OSError:
        raise
    except Exception as error:
        raise OSError(errno.EIO, f"{type(error).__name__}: {error}") from error


@hookimpl
def kontextual_connectors() -> list[ObjectStore]:
    return [ObjectStore()]
