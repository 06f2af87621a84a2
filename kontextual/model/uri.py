"""The one spelling of a source's address: an absolute, percent-encoded URI."""

import os
import re
import unicodedata
from collections.abc import Iterable, Set
from urllib.parse import quote, unquote_to_bytes, urljoin, urlsplit

from kontextual.model.errors import KontextualError
from kontextual.system import paths

FILE = "file://"
MEMBER = "!/"  # Joins a container to its member. A `!` in a name is always encoded.
_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://")
_NUMERIC_HOST = re.compile(r"([^/:]*@)?(\d+(\.\d+){3}|localhost|\[[\da-fA-F:.]+\])(:\d+)?(/|$)")
_is_plain = re.compile(r"[A-Za-z0-9_.~/-]*").fullmatch


def encode_path(path: str) -> str:
    """A path or name as it stands in a URI. Bytes that are not UTF-8 survive."""
    return path if _is_plain(path) else quote(paths.name_to_bytes(path))


def decode_path(text: str) -> str:
    """The path or name that part of a URI stands for."""
    return paths.name_from_bytes(unquote_to_bytes(text)) if "%" in text else text


def to_uri(source: str | os.PathLike[str], look: bool = True) -> str:
    """The URI of a path or URL as a user types it. With `look`, the disk says how it is spelled."""
    text = os.fspath(source)
    if not text:
        raise KontextualError("source.not_found", "The path is empty.", "Name a file or folder.")
    if not _SCHEME.match(text):
        return _of_path(paths.absolute(text)) if look else _file_uri(paths.absolute(text))
    scheme, rest = text.split("://", 1)
    host, slash, path = rest.partition("/")
    if _may_hold_password(scheme, rest) or re.search(r"\?.*=", path):
        message = "A source's URL is stored, so it cannot hold a password or a signed query."
        hint = "Put them in the environment. If an @ is part of a file's name, write it as %40."
        raise KontextualError("source.credentials", message, hint)
    if scheme.lower() == "file":
        container, joint, members = rest.partition(MEMBER)
        container, inside = container.rstrip("/"), (joint + members).rstrip("/")
        local = to_path(FILE + container + "/" * (not container))
        return _file_uri(paths.as_spelled(local) if look else local) + inside
    if MEMBER not in path:
        path = encode_path(decode_path(path))
    return f"{scheme.lower()}://{host}{(slash + path).rstrip('/')}"


def _of_path(path: str) -> str:
    path = _as_on_disk(path)
    container, *names = path.split("!" + os.sep)
    if names and not _exists(path) and not os.path.isdir(paths.unlimited(container + "!")):
        members = (encode_path(name.replace(os.sep, "/")) for name in names)
        return MEMBER.join([_of_path(container), *members])
    # A link to a file keeps its own name, as it does when its folder is scanned.
    folder, name = (path, "") if os.path.isdir(paths.unlimited(path)) else os.path.split(path)
    return _file_uri(paths.resolved(folder, name))


def _file_uri(path: str) -> str:
    drive, rest = paths.split_for_uri(path)
    return FILE + drive + encode_path(rest)


def _exists(path: str) -> bool:
    return os.path.lexists(paths.unlimited(path))


def _may_hold_password(scheme: str, rest: str) -> bool:
    """A password may hold a slash, so `anna:12/34@host` looks like a port and a path."""
    if _NUMERIC_HOST.match(rest):
        return False
    # On Windows a user's name may hold a slash too, as in `DOMAIN/anna`, and no file's a colon.
    before_colon = ".*" if scheme.lower() == "smb" else "[^/]*"
    return bool(re.match(before_colon + ":.*@", rest, re.DOTALL))


def to_path(uri: str) -> str:
    """A local URI's path; any other URI with its names decoded."""
    if not uri.startswith(FILE):
        return decode_path(uri)
    container, joint, members = uri[len(FILE) :].partition(MEMBER)
    return paths.path_from_uri(decode_path(container)) + joint + decode_path(members)


def to_openable(uri: str) -> str:
    """A local URI's path as the system takes it, however long. Users are shown `to_path`."""
    return paths.unlimited(to_path(uri))


def as_folder(uri: str) -> str:
    return uri if uri.endswith("/") else uri + "/"


def is_within(uri: str, root: str) -> bool:
    return uri == root or uri.startswith(as_folder(root))


def lies_in(uri: str, place: str) -> bool:
    """Whether it is the place, lies under it, or is a member of it."""
    return is_within(uri, place) or uri.startswith(place + MEMBER)


def caseless(uri: str) -> str | None:
    """What a local URI shares with itself in any letter case, if this system ignores that."""
    if not (paths.IGNORES_CASE and uri.startswith(FILE)):
        return None
    container, joint, members = uri.partition(MEMBER)
    return decode_path(container).lower() + joint + members


def spellings(name: str) -> list[str]:
    """The ways to store a name that look the same. macOS keeps `ä` as `a` and two dots."""
    forms = (unicodedata.normalize(form, name) for form in ("NFC", "NFD"))
    return [name] if name.isascii() else list(dict.fromkeys([name, *forms]))


def _as_on_disk(path: str) -> str:
    if path.isascii() or _exists(path):
        return path
    folder, name = os.path.split(path)
    folder = _as_on_disk(folder) if name else folder
    found = (os.path.join(folder, spelling) for spelling in spellings(name))
    return next(filter(_exists, found), os.path.join(folder, name))


def extension_of(uri: str) -> str:
    """The last suffix in lower case, or an empty string."""
    stem, dot, suffix = uri[uri.rfind("/") + 1 :].partition(";")[0].rpartition(".")
    return (dot + suffix).lower() if stem and len(suffix) <= 24 else ""


def member_path(name: str) -> str:
    """A member's name as it stands in a URI. It cannot lead out of its container."""
    parts = encode_path(name.lstrip("/") or "unnamed").split("/")
    return "/".join(p.replace(".", "%2E") if p in (".", "..") else p for p in parts)


def without_number(uri: str) -> str:
    """Without the `;2` by which a member stands apart from another of its name."""
    stem, _, number = uri.rpartition(";")
    return stem if number.isdigit() else uri


def member_uris(container: str, names: list[str]) -> list[str]:
    """A URI for each member, before the ledger is asked. A name that repeats is numbered."""
    uris = []
    seen: dict[str, int] = {}
    for name in names:
        path = member_path(name)
        seen[path] = count = seen.get(path, 0) + 1
        uris.append(container + MEMBER + (path if count == 1 else f"{path};{count}"))
    return uris


def may_name_a_file(target: str) -> bool:
    """Whether a link could lead to another file of the same source."""
    return not target.lower().startswith(("#", "http:", "https:", "mailto:", "data:", "cid:"))


def resolve_link(base: str, target: str) -> str | None:
    """The URI that a link in the file at `base` points at."""
    try:
        parts = urlsplit(target.replace("\\", "/"))
    except ValueError:
        return None
    path = encode_path(decode_path(parts.path))
    if parts.scheme == "file" and target[4:].startswith("://"):
        return _file_uri(to_path(FILE + parts.netloc + re.sub("^/{3,}", "//", path)))
    if parts.scheme and os.path.isabs(target):  # What looks like a scheme is a drive.
        return _file_uri(to_path(f"{FILE}/{parts.scheme}:{path}"))
    if parts.scheme and target[len(parts.scheme) :].startswith("://"):
        return f"{parts.scheme}://{parts.netloc}{path}"
    scheme, rest = base.split("://", 1)
    # urljoin resolves relative paths only under schemes that it knows.
    return scheme + urljoin("file://" + rest, path).removeprefix("file") if path else None


def outermost(uris: Iterable[str], root: str) -> tuple[str, ...]:
    """Those of the URIs within the root that lie under no other."""
    inside = {uri for uri in uris if is_within(uri, root)}
    return tuple(sorted(uri for uri in inside if inside.isdisjoint(_lineage(uri)[1:])))


def lies_under(uri: str, places: Set[str]) -> bool:
    """Whether the URI is one of the places, or within one."""
    return not places.isdisjoint(_lineage(uri))


def _lineage(uri: str) -> list[str]:
    """The URI, then each folder above it."""
    lineage = [uri]
    while "/" in uri:
        uri = uri[: uri.rfind("/")]
        lineage.append(uri)
    return [*lineage, lineage[0].partition("://")[0] + ":///"]
