"""An SMB connection: signing in, requests that cannot hang, and what its statuses mean.

It builds on smbprotocol's lower layer. The upper one follows DFS referrals, and so would sign in
to servers that the user never named.
"""

import errno
import logging
import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from smbprotocol.connection import Connection
from smbprotocol.exceptions import SMBAuthenticationError, SMBException, SMBResponseException
from smbprotocol.open import CreateDisposition, ImpersonationLevel, Open, ShareAccess
from smbprotocol.session import Session
from smbprotocol.tree import TreeConnect

from kontextual_plugins.connectors.network.accounts import Account, path_of

Step = tuple[Any, Callable[[Any], Any]]  # A message, and what unpacks the answer to its request.
CREDITS = 256  # Each lets one request, or 64 KiB of an answer, be under way.
# Never in the way of someone who is working on the file.
_SHARING = ShareAccess.FILE_SHARE_READ | ShareAccess.FILE_SHARE_WRITE
_SHARING |= ShareAccess.FILE_SHARE_DELETE
_MISSING = errno.ENOENT, "It does not exist"
_LOCKED = errno.EAGAIN, "Another program has it locked"
_ENDED = errno.ECONNRESET, "The server ended the session"
# The numbers are those of MS-ERREF 2.3.1.
_STATUSES = {
    0xC000000F: _MISSING,  # NO_SUCH_FILE
    0xC0000034: _MISSING,  # OBJECT_NAME_NOT_FOUND
    0xC000003A: _MISSING,  # OBJECT_PATH_NOT_FOUND
    0xC0000056: _MISSING,  # DELETE_PENDING
    0xC00000BA: _MISSING,  # FILE_IS_A_DIRECTORY
    0xC00000CC: _MISSING,  # BAD_NETWORK_NAME
    0xC0000103: _MISSING,  # NOT_A_DIRECTORY
    0xC0000022: (errno.EACCES, "Permission denied"),
    0xC0000043: _LOCKED,  # SHARING_VIOLATION
    0xC0000054: _LOCKED,  # FILE_LOCK_CONFLICT
    0xC00000C9: _ENDED,  # NETWORK_NAME_DELETED
    0xC0000203: _ENDED,  # USER_SESSION_DELETED
    0xC000035C: _ENDED,  # NETWORK_SESSION_EXPIRED
    0xC0000257: (errno.EREMOTE, "It is a DFS link; name the share that it leads to as a source"),
}
_REFUSALS = {
    0xC0000022: "access is denied",
    0xC0000064: "there is no such user",
    0xC000006A: "the password is wrong",
    0xC000006D: "the user or the password is wrong",
    0xC000006E: "the account is restricted",
    0xC000006F: "the account may not sign in at this hour",
    0xC0000070: "the account may not sign in from this machine",
    0xC0000071: "the password has expired",
    0xC0000072: "the account is disabled",
    0xC000015B: "the account may not sign in over the network",
    0xC0000193: "the account has expired",
    0xC0000224: "the password must be changed",
    0xC0000234: "the account is locked",
}
logging.getLogger("smbprotocol").addHandler(logging.NullHandler())


class Wire:
    def __init__(self, account: Account) -> None:
        account.require_password()
        self._account = account
        self._timeout = account.settings.timeout
        self._connection = Connection(uuid.uuid4(), account.host, account.port)
        self._shares: dict[str, TreeConnect] = {}
        self._lock = threading.Lock()
        try:
            with self._within_timeout():
                self._session = self._sign_in()
        except BaseException:
            self.close()
            raise
        self.largest_read: int = self._connection.max_read_size

    def close(self) -> None:
        with suppress(OSError):
            self._connection.disconnect(close=False)

    def handle(self, uri: str) -> Open:
        """A file or folder that is yet to be opened."""
        name, _, path = path_of(uri).partition("/")
        with self._lock:
            if not (share := self._shares.get(name)):
                share = TreeConnect(self._session, rf"\\{self._account.host}\{name}")
                with self._within_timeout():
                    share.connect()
                self._shares[name] = share
        if share.is_dfs_share:
            path = f"{self._account.host}/{name}/{path}".rstrip("/")
        return Open(share, path.replace("/", "\\").encode(errors="replace").decode())

    def call(self, handle: Open, *steps: Step) -> list[Any]:
        return self.send(handle, steps)()

    def send(self, handle: Open, steps: Sequence[Step]) -> Callable[[], list[Any]]:
        """Send the steps as one request. Gives what waits for their results."""
        ids = self._session.session_id, handle.tree_connect.tree_connect_id
        with self._errors():
            messages = [message for message, _ in steps]
            requests = self._connection.send_compound(messages, *ids, related=len(steps) > 1)

        def results() -> list[Any]:
            found, refusals = [], []
            with self._errors():
                for (_, unpack), request in zip(steps, requests, strict=True):
                    try:
                        self._connection.receive(request, timeout=self._timeout)
                        found.append(unpack(request))
                    except SMBResponseException as refusal:
                        refusals.append(refusal)
                if refusals:
                    raise refusals[0]
            return found

        return results

    def _sign_in(self) -> Session:
        account, connection = self._account, self._connection
        try:
            connection.connect(timeout=self._timeout + 1)  # It rounds down.
        except ValueError as error:  # What it makes of the socket's errors.
            raise error.__cause__ or error from None
        user, can_encrypt = account.user.replace(";", "\\"), bool(connection.supports_encryption)
        session = Session(connection, user, account.password, require_encryption=can_encrypt)
        try:
            session.connect()
        except SMBException as error:
            if cause := _REFUSALS.get(getattr(error, "status", 0)):
                raise account.refusal(cause) from None
            if "as a guest" in str(error):
                raise account.refusal("it takes the user for a guest") from None
            if isinstance(error, SMBAuthenticationError):
                raise account.refusal(str(error)) from None
            raise
        connection.echo(session.session_id, self._timeout, CREDITS)
        return session

    @contextmanager
    def _within_timeout(self) -> Iterator[None]:
        """For the library's own exchanges, which would wait for ever."""
        is_late = threading.Event()

        def give_up() -> None:
            is_late.set()
            self.close()

        timer = threading.Timer(self._timeout, give_up)
        timer.daemon = True
        timer.start()
        try:
            with self._errors():
                yield
        except ConnectionError as error:
            if is_late.is_set():
                raise TimeoutError(errno.ETIMEDOUT, "The server did not answer") from error
            raise
        finally:
            timer.cancel()

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except SMBResponseException as error:
            unknown = errno.EIO, f"The server answered with the status {error.status:#x}"
            raise OSError(*_STATUSES.get(error.status, unknown)) from error
        except (ConnectionError, TimeoutError):
            raise
        except (SMBException, OSError) as error:
            raise ConnectionError(errno.ECONNRESET, self._account.quote(error)) from error


def opening(handle: Open, access: int, options: int = 0) -> Step:
    level, existing = ImpersonationLevel.Impersonation, CreateDisposition.FILE_OPEN
    step: Step = handle.create(level, access, 0, _SHARING, existing, options, send=False)
    return step
