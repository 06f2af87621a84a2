"""The messages of an IMAP account as files: `FOLDER/UIDVALIDITY-UID.eml`.

Folders are opened read-only and bodies are only peeked at, so no flag ever changes.
"""

import errno
import re
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from imapclient import IMAPClient, imap_utf7

from kontextual import Gap, Item, Permissions, Scan, encode_path
from kontextual_plugins.connectors.folders import Scope, gap
from kontextual_plugins.connectors.network.accounts import Account, path_of
from kontextual_plugins.connectors.network.connector import Opened
from kontextual_plugins.connectors.network.imap_login import hang_up, os_errors, sign_in

FETCHED_AT_ONCE = 500  # So many UIDs stay within the 8 KB that servers allow a command.
SEARCHED_AT_ONCE = 50_000  # So many stay within the megabyte that imaplib allows a line.
LARGEST = 2**31 - 1  # The most bytes that every server lets a fetch ask for.
_FACTS = ["RFC822.SIZE", "INTERNALDATE"]
_message_name = re.compile(r"(\d{1,10})-([1-9]\d{0,9})\.eml").fullmatch


class MailFolder(NamedTuple):
    """`name` is as the server spells it, in IMAP's own form of UTF-7."""

    uri: str
    name: str


class State(NamedTuple):
    """A folder when it was opened. Its UIDs mean something only under the same `validity`."""

    validity: int
    messages: int
    next_uid: int | None


class Mailbox:
    def __init__(self, account: Account) -> None:
        self._account = account
        self._client = sign_in(account)
        self.exclusive = threading.RLock()  # Held by whoever relies on which folder is open.
        self._names: dict[str, str] = {}  # Each folder's name on the server, by its path.
        self._open: tuple[str, int] | None = None  # The open folder's name and validity.
        self._permissions = Permissions(
            account.user, readers=(f"imap:{account.user}@{account.host}",)
        )

    def list(self, scan: Scan) -> Iterator[Item | Gap]:
        folders, scope = self.folders(scan), Scope(scan)
        if folders is None:
            yield self.read(Item(scan.root, "", 0), 1)[1]
            return
        named = defaultdict(set)
        for uri in scan.paths or ():
            above, _, name = uri.rpartition("/")
            if match := _message_name(name):
                named[above].add(int(match[2]))
        for folder in folders:
            is_whole = scope.covers(folder.uri)
            try:
                with self.exclusive:
                    state = self.examine(folder)
                    uids = self.uids(state) if is_whole else sorted(named[folder.uri])
                for item in self.items(folder, state, uids):
                    if scope.wants(item.uri, False):
                        yield item
            except (ConnectionError, TimeoutError):
                raise
            except OSError as error:
                yield gap(folder.uri, error)

    def read(self, item: Item, limit: int) -> tuple[bytes, Item]:
        above, _, name = item.uri.rpartition("/")
        match, path = _message_name(name), _path(above)
        with self.exclusive:
            # The second try is on a fresh view: the message or its folder may be new, or gone.
            for is_fresh in (False, True) if match else ():
                assert match
                if is_fresh or path not in self._names:
                    self._list_names()
                    self._open = None
                if path not in self._names:
                    break
                folder = MailFolder(above, self._names[path])
                try:
                    if found := self._message(folder, int(match[1]), int(match[2]), limit):
                        return found
                except OSError as error:
                    if is_fresh or isinstance(error, ConnectionError | TimeoutError):
                        raise
        raise FileNotFoundError(errno.ENOENT, "There is no such message")

    @contextmanager
    def open(self, item: Item) -> Iterator[Opened]:
        """The message is fetched whole, as some servers only estimate its size."""
        data, _ = self.read(item, LARGEST)
        yield len(data), lambda offset, length: data[offset : offset + length]

    def close(self) -> None:
        hang_up(self._client)

    @contextmanager
    def client(self) -> Iterator[IMAPClient]:
        with self.exclusive, os_errors(self._account):
            yield self._client

    def folders(self, scan: Scan) -> Sequence[MailFolder] | None:
        """Those that the scan asks for. None if its root is no folder."""
        root, scope, found = _path(scan.root), Scope(scan), []
        for path, name in sorted(self._list_names().items()):
            if not root or (path + "/").startswith(root + "/"):
                inner = encode_path(path[len(root) :].lstrip("/"))
                found.append(MailFolder(f"{scan.root}/{inner}" if inner else scan.root, name))
        if root and not found:
            return None
        return [f for f in found if all(scope.wants(uri, True) for uri in scope.lineage(f.uri))]

    def examine(self, folder: MailFolder) -> State:
        with self.client() as client:
            self._open = None
            said = client.select_folder(folder.name, readonly=True)
            self._open = folder.name, said[b"UIDVALIDITY"]
        return State(said[b"UIDVALIDITY"], said[b"EXISTS"], said.get(b"UIDNEXT"))

    def uids_at(self, first: int, last: int) -> Sequence[int]:
        """The UIDs of the open folder's messages at these places, which count from 1."""
        with self.client() as client:
            return sorted(client.search([f"{first}:{last}"])) if first <= last else []

    def uids(self, state: State) -> Sequence[int]:
        """Last to first: a removal moves later messages down, so this way none is passed over."""
        found: set[int] = set()
        for last in range(state.messages, 0, -SEARCHED_AT_ONCE):
            found.update(self.uids_at(max(last - SEARCHED_AT_ONCE + 1, 1), last))
        return sorted(found)

    def items(self, folder: MailFolder, state: State, uids: Sequence[int]) -> Iterator[Item]:
        for start in range(0, len(uids), FETCHED_AT_ONCE):
            with self.exclusive:
                if not self._enter(folder, state.validity):
                    raise OSError(errno.EAGAIN, "It was numbered anew meanwhile")
                with self.client() as client:
                    found = client.fetch(uids[start : start + FETCHED_AT_ONCE], _FACTS)
            for uid, facts in sorted(found.items()):
                if b"RFC822.SIZE" in facts:  # Else the server only mentioned its flags.
                    yield self._item(folder, state.validity, uid, facts)

    def _message(
        self, folder: MailFolder, validity: int, uid: int, limit: int
    ) -> tuple[bytes, Item] | None:
        if not self._enter(folder, validity):
            return None
        with self.client() as client:
            facts = client.fetch([uid], [*_FACTS, f"BODY.PEEK[]<0.{min(limit, LARGEST)}>"]).get(uid)
        data = facts and facts.get(b"BODY[]<0>")
        if data is None or (not data and facts.get(b"RFC822.SIZE")):
            return None
        return data, self._item(folder, validity, uid, facts)

    def _enter(self, folder: MailFolder, validity: int) -> bool:
        return self._open == (folder.name, validity) or self.examine(folder).validity == validity

    def _item(self, folder: MailFolder, validity: int, uid: int, facts: dict[bytes, Any]) -> Item:
        """A message never changes, so its numbers are its token."""
        token, received = f"{validity}-{uid}", facts.get(b"INTERNALDATE")
        return Item(
            f"{folder.uri}/{token}.eml",
            token,
            facts[b"RFC822.SIZE"],
            self._permissions,
            received.timestamp() if received else None,
            media_type="message/rfc822",
            metadata={"folder": _readable(folder.name), "uid": uid},
        )

    def _list_names(self) -> dict[str, str]:
        with self.client() as client:
            listed = client.list_folders()
        names = {}
        for flags, separator, raw in listed:
            if {b"\\noselect", b"\\nonexistent"}.isdisjoint(map(bytes.lower, flags)):
                # The library gives a name of digits alone as text, and any other as bytes.
                name = raw if isinstance(raw, str) else raw.decode("ascii", "backslashreplace")
                readable = _readable(name)
                parts = readable.split(separator.decode()) if separator else [readable]
                # Where another sign separates folders, a name may hold a slash.
                names[_with_inbox("/".join(part.replace("/", "／") for part in parts))] = name
        self._names = names
        return names


def _readable(name: str) -> str:
    try:
        return str(imap_utf7.decode(name.encode()))
    except UnicodeError:  # The server has left an ampersand as it is, as in "R&D".
        return name


def _path(uri: str) -> str:
    return _with_inbox(path_of(uri))


def _with_inbox(path: str) -> str:
    """This one name is the same in any letter case."""
    first, slash, rest = path.partition("/")
    return "INBOX" + slash + rest if first.upper() == "INBOX" else path
