"""What has arrived in a mailbox, and where something has gone, with no extension of IMAP.

UIDs only grow, and a message's place in its folder falls only when an earlier one is removed. So
if the last message that was taken still has its place, nothing has gone, and all after it is new.
"""

import base64
import errno
import hashlib
import struct
from bisect import bisect_right
from collections.abc import Mapping
from typing import NamedTuple

from kontextual import Cursor, Delta, Gap, Item, KontextualError, Scan
from kontextual_plugins.connectors.folders import Scope, gap
from kontextual_plugins.connectors.network.imap import Mailbox, MailFolder, State

FORMAT = "imap-folders"
BATCH_MESSAGES = 200
BATCH_BYTES = 64 << 20  # Of messages, past the first.
MOST_FOLDERS = 700  # So many marks fit into a cursor's token.
_NO_MARKS = "."  # A token cannot be empty.
_PACKED = struct.Struct(">5sIII")


class Mark(NamedTuple):
    """The last message that was taken from a folder, and its place there."""

    validity: int
    uid: int = 0
    place: int = 0


Marks = dict[bytes, Mark]


def changes(mailbox: Mailbox, scan: Scan, cursor: Cursor | None) -> Delta:
    """A mailbox can always grow and keeps its numbers, so the cursor never ends or expires."""
    found = Progress(mailbox, scan, _decode(cursor) if cursor else {})
    token = _encode(found.marks)
    return Delta(
        cursor=Cursor(token, FORMAT), items=found.items, removed=found.removed, more=found.more
    )


def present_marks(mailbox: Mailbox, scan: Scan) -> Marks:
    """The marks of one who has taken everything."""
    marks = {}
    for folder in _folders(mailbox, scan):
        try:
            state = mailbox.examine(folder)
        except (ConnectionError, TimeoutError):
            raise
        except OSError:
            continue
        for uid in mailbox.uids_at(max(state.messages, 1), state.messages):
            marks[_key(folder)] = Mark(state.validity, uid, state.messages)
    return marks


class Progress:
    """One batch of what has happened since `before`, and the `marks` after it."""

    def __init__(self, mailbox: Mailbox, scan: Scan, before: Mapping[bytes, Mark]) -> None:
        self.items: list[Item | Gap] = []
        self.removed: list[str] = []
        self.more = False
        self._mailbox = mailbox
        self._scope = Scope(scan)
        self._messages = self._bytes = 0
        folders = {_key(folder): folder for folder in _folders(mailbox, scan)}
        self.marks = {key: mark for key, mark in before.items() if key in folders}
        if len(self.marks) < len(before):  # A folder has gone, and its key does not tell which.
            self.removed.append(scan.root)
        for key, folder in folders.items():
            try:
                if not self.more:
                    self._take(key, folder)
            except (ConnectionError, TimeoutError):
                raise
            except OSError as error:
                self.items.append(gap(folder.uri, error))
        self.marks = {key: mark for key, mark in self.marks.items() if mark.place}

    def _take(self, key: bytes, folder: MailFolder) -> None:
        with self._mailbox.exclusive:
            state = self._mailbox.examine(folder)
            mark, new = self._compare(folder, state, self.marks.get(key, Mark(state.validity)))
        self.marks[key] = mark
        for item in self._mailbox.items(folder, state, new):
            if self._messages >= BATCH_MESSAGES or self._bytes >= BATCH_BYTES:
                self.more = True
                return
            assert item.metadata
            mark = self.marks[key] = Mark(state.validity, item.metadata["uid"], mark.place + 1)
            self._messages += 1
            self._bytes += item.size
            if self._scope.wants(item.uri, False):
                self.items.append(item)
        self.more = len(new) > BATCH_MESSAGES

    def _compare(self, folder: MailFolder, state: State, mark: Mark) -> tuple[Mark, list[int]]:
        """The mark as it now stands, and the next UIDs: one more than a batch, if there are."""
        if mark.validity != state.validity:
            self.removed.append(folder.uri)
            mark = Mark(state.validity)
        if state.messages == mark.place and state.next_uid == mark.uid + 1:
            return mark, []
        last = min(mark.place + BATCH_MESSAGES + 1, state.messages)
        uids = self._mailbox.uids_at(max(mark.place, 1), last)
        if mark.place and list(uids[:1]) != [mark.uid]:
            self.removed.append(folder.uri)
            uids = self._mailbox.uids(state)
            place = bisect_right(uids, mark.uid)
            mark = Mark(state.validity, uids[place - 1] if place else 0, place)
        return mark, [uid for uid in uids if uid > mark.uid][: BATCH_MESSAGES + 1]


def _folders(mailbox: Mailbox, scan: Scan) -> list[MailFolder]:
    if (folders := mailbox.folders(scan)) is None:
        raise FileNotFoundError(errno.ENOENT, "There is no such folder")
    return list(folders)


def _key(folder: MailFolder) -> bytes:
    return hashlib.blake2b(folder.uri.encode(), digest_size=5).digest()


def _encode(marks: Marks) -> str:
    if len(marks) > MOST_FOLDERS:
        message = f"A flow can follow at most {MOST_FOLDERS} folders that hold mail."
        raise KontextualError("source.too_large", message, "Give each subfolder its own flow.")
    packed = b"".join(_PACKED.pack(key, *mark) for key, mark in sorted(marks.items()))
    return base64.urlsafe_b64encode(packed).decode() or _NO_MARKS


def _decode(cursor: Cursor) -> Marks:
    try:
        if (cursor.format, cursor.format_revision) != (FORMAT, 1) or cursor.token is None:
            raise ValueError
        rows = _PACKED.iter_unpack(base64.urlsafe_b64decode(cursor.token.removeprefix(_NO_MARKS)))
        return {key: Mark(*numbers) for key, *numbers in rows}
    except (ValueError, struct.error):
        message = "The position is not one in an IMAP mailbox."
        raise KontextualError("source.cursor_expired", message) from None
