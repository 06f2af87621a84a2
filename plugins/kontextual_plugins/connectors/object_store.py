"""Object stores and any other file system that fsspec has a driver for."""

import errno
import hashlib
import importlib.util
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from functools import partial
from typing import Any, BinaryIO, cast

from kontextual import (
    AdapterUnavailableError,
    ConnectorInfo,
    Diagnostic,
    Gap,
    Item,
    Permissions,
    Scan,
    decode_path,
    encode_path,
    hookimpl,
)
from kontextual_plugins.connectors.driver_errors import as_os_errors
from kontextual_plugins.connectors.folders import Folder, Scope, outwait_timestamp, walk
from kontextual_plugins.connectors.streams import stream

Details = Mapping[str, Any]
Listed = Iterator[Item | Gap]
DIGESTED_BYTES = 1 << 30  # So that an address that streams without end cannot hold up a listing.
_EXTRA = "Install kontextual with its `s3` extra."
_VERSION_KEYS = ("ETag", "etag", "generation", "CRC")
_TIME_KEYS = ("LastModified", "last_modified", "mtime", "updated", "modify", "Last-Modified")
_WEB = ("http://", "https://")
_UNREACHABLE = Diagnostic(
    "source.unavailable", "The driver takes its name for a version's.", "Rename it.", "warning"
)
# An ingestion has its own retries, so the driver need not take minutes to give up.
_S3 = {"config_kwargs": {"retries": {"max_attempts": 2, "mode": "standard"}}}


class ObjectStore:
    """Its options hold a table of driver arguments for each scheme."""

    info = ConnectorInfo(
        name="fsspec",
        version="2",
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

    def list(self, scan: Scan) -> Listed:
        system, path = self._locate(scan.root)
        with as_os_errors():
            system.invalidate_cache()
            if scan.root.startswith(("s3://", "s3a://")):
                yield from _prefix(system, scan.root, path)
            elif (details := system.info(path))["type"] == "file":
                yield _item(system, scan.root, details)
            else:
                yield from walk(Folder(scan.root, path), partial(_entries, system, Scope(scan)))

    def read(self, item: Item, limit: int) -> tuple[bytes, Item]:
        """The listed item comes back as it is: if the object has changed, so has its next ETag."""
        system, path = self._locate(item.uri)
        if not item.uri.startswith("s3"):  # There the ETag follows from the content.
            outwait_timestamp(item)
        with as_os_errors():
            if item.uri.startswith(_WEB):  # A web server need not honour ranges.
                return b"".join(_parts(system, path, limit, item.size)), item
            # A range also spares a request for the size, but an empty object has none to give.
            return system.cat_file(path, **({"start": 0, "end": limit} if item.size else {})), item

    def open(self, item: Item) -> BinaryIO:
        system, path = self._locate(item.uri)
        with as_os_errors():
            size = system.size(path)
        if size is None or item.uri.startswith(_WEB):  # A web server need not honour ranges.
            return _downloaded(system, path, item.size if size is None else size)

        def fetch(offset: int, length: int) -> bytes:
            with as_os_errors():
                return bytes(system.cat_file(path, start=offset, end=offset + length))

        return stream(size, fetch, lambda: None)

    def _locate(self, uri: str) -> tuple[Any, str]:
        """The driver and its path. In a URL it would parse a name's `?`, `#` or `::`."""
        from fsspec.core import url_to_fs

        scheme, _, rest = uri.partition("://")
        site, _, path = rest.partition("/")
        if scheme == "ssh":
            message = "The driver for ssh:// would trust any host."
            raise AdapterUnavailableError("adapter.unavailable", message, "Write it as sftp://.")
        arguments = (_S3 if scheme == "s3" else {}) | self._options.get(scheme, {})
        with as_os_errors():
            try:
                system, top = url_to_fs(f"{scheme}://{site}", use_listings_cache=False, **arguments)
            except (ImportError, ValueError) as error:
                hint = _EXTRA if scheme == "s3" else "Install the fsspec driver for it."
                message = f"No driver can read {scheme}:// sources: {error}."
                raise AdapterUnavailableError("adapter.unavailable", message, hint) from error
        if uri.startswith(_WEB):
            return system, uri
        joint = "/" if top and path and not top.endswith("/") else ""
        return system, top + joint + decode_path(path)


def _prefix(system: Any, root: str, path: str) -> Listed:
    """The objects under an S3 prefix, page by page, and the one that is named like the prefix."""
    bucket, _, key = path.partition("/")
    namesake = None
    with suppress(FileNotFoundError):  # A prefix is empty, not missing, if its bucket answers.
        if key and (details := system.info(path))["type"] == "file":
            namesake = _item(system, root, details)
    is_alone = True
    try:
        for details in _objects(system, bucket, key and key + "/"):
            is_alone = False
            if not details["Key"].endswith("/"):
                name = details["Key"][len(key) + bool(key) :]
                yield _item(system, f"{root}/{encode_path(name)}", details)
    except PermissionError:
        if not (is_alone and namesake and namesake.size):
            raise
        yield Gap(root)  # One object may be granted without the right to list its bucket.
    if namesake and (namesake.size or is_alone):  # An empty one only stands for the folder.
        yield namesake


def _objects(system: Any, bucket: str, prefix: str) -> Iterator[Details]:
    request = {"Bucket": bucket, "Prefix": prefix} | system.req_kw
    while True:
        page = system.call_s3("list_objects_v2", **request)
        for entry in page.get("Contents", ()):
            yield entry | {"name": entry["Key"], "size": entry["Size"]}
        if not page.get("IsTruncated"):
            return
        request["ContinuationToken"] = page["NextContinuationToken"]


def _entries(system: Any, scope: Scope, folder: Folder) -> Iterator[Item | Folder]:
    """One folder. fsspec's own walk takes a subfolder that cannot be listed for an empty one."""
    with as_os_errors():
        found = system.ls(folder.facts, detail=True)
        if not found and folder.uri.startswith("ftp://"):  # That driver hides a refusal.
            system.ftp.cwd(folder.facts)
            system.ftp.retrlines("LIST", lambda _: None)
        for details in sorted(found, key=lambda details: details["name"]):
            path, is_folder = details["name"].rstrip("/"), details["type"] == "directory"
            uri = f"{folder.uri}/{encode_path(path.rpartition('/')[2])}"
            if path.strip("/") == folder.facts.strip("/") or not scope.wants(uri, is_folder):
                continue  # Some stores list a folder's marker as lying in the folder.
            if is_folder:
                yield Folder(uri, path)
            elif details["type"] == "file" and not details["name"].endswith("/"):
                yield _item(system, uri, details)


def _item(system: Any, uri: str, details: Details) -> Item:
    """Times are often whole seconds, so a store's own version mark comes first."""
    time = next(filter(None, map(details.get, _TIME_KEYS)), None)
    mark = next(filter(None, map(details.get, _VERSION_KEYS)), time or details.get("created"))
    size = details["size"] or 0
    if not mark:
        size, mark = _digest(system, details["name"], size)
    owner = details.get("Owner", {}).get("DisplayName")
    skip = _UNREACHABLE if "?versionId=" in details["name"] else None
    return Item(uri, f"{size} {mark}", size, Permissions(owner), _seconds(time), skip)


def _digest(system: Any, path: str, listed: int) -> tuple[int, str]:
    """Where a source gives neither a version nor a time, only the content shows an edit."""
    size, digest = 0, hashlib.sha256()
    for part in _parts(system, path, DIGESTED_BYTES, listed):
        size += len(part)
        digest.update(part)
    return max(size, listed), digest.hexdigest()


def _downloaded(system: Any, path: str, size: int) -> BinaryIO:
    import tempfile

    with ExitStack() as stack:
        copy = stack.enter_context(tempfile.TemporaryFile())
        with as_os_errors():
            copy.writelines(_parts(system, path, size + 1, size))
        if copy.tell() > size:
            raise OSError(
                errno.EAGAIN, f"It is longer than the {size:,} bytes that it was listed with"
            )
        copy.seek(0)
        stack.pop_all()
    return cast(BinaryIO, copy)


def _parts(system: Any, path: str, most: int, size: int) -> Iterator[bytes]:
    """The first `most` bytes. To be told a `size` spares the web driver a request for it."""
    arguments = {"block_size": 0, "size": size} if path.startswith(_WEB) else {}
    with system.open(path, **arguments) as file:
        while most > 0 and (part := file.read(min(most, 1 << 20))):
            most -= len(part)
            yield part


def _seconds(time: object) -> float | None:
    """A driver's time: a date, a number, FTP's digits or an HTTP header."""
    from email.utils import parsedate_to_datetime

    if isinstance(time, str):
        with suppress(ValueError):
            if time[:14].isdigit():
                return datetime.strptime(time[:14], "%Y%m%d%H%M%S").replace(tzinfo=UTC).timestamp()
            return parsedate_to_datetime(time).timestamp()
    if isinstance(time, datetime):
        return time.timestamp()
    return time if isinstance(time, int | float) else None


@hookimpl
def kontextual_connectors() -> list[ObjectStore]:
    return [ObjectStore()]
