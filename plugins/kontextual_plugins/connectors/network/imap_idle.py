"""Events for `watch`: IDLE on one folder, and a look at all of them whenever it ends."""

import errno
import socket
import threading
from collections.abc import Callable
from contextlib import closing, suppress

from kontextual import Item, KontextualError, Scan
from kontextual_plugins.connectors.network.accounts import Account
from kontextual_plugins.connectors.network.imap import Mailbox
from kontextual_plugins.connectors.network.imap_changes import Progress, present_marks

RECONNECT_SECONDS = 1.0  # Doubled after each failure, up to `poll_seconds`.


class MailEvents:
    """It has a connection of its own, as one that idles can do nothing else."""

    def __init__(
        self, account: Account, root: str, hint: Callable[[str, bool, bool], None]
    ) -> None:
        self._account = account
        self._scan = Scan(root, lambda *_: None)
        self._hint = hint
        self._stop = threading.Event()
        self._pause = RECONNECT_SECONDS
        self._refusal = ""
        self._socket: socket.socket | None = None
        mailbox = Mailbox(account)
        try:  # Before the first scan, so that nothing falls between the two.
            self._marks = present_marks(mailbox, self._scan)
        except BaseException:
            mailbox.close()
            raise
        threading.Thread(target=self._run, args=[mailbox], daemon=True).start()

    def keep_alive(self) -> None:
        """Its thread connects again by itself, unless it is refused."""
        if self._refusal:
            raise OSError(errno.EACCES, self._refusal)

    def close(self) -> None:
        self._stop.set()
        if self._socket:
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)

    def _run(self, first: Mailbox | None) -> None:
        while not self._stop.is_set():
            try:
                with closing(first or Mailbox(self._account)) as mailbox:
                    self._follow(mailbox)
            except KontextualError as error:  # Trying again could lock the account.
                self._refusal = str(error)
                return
            except OSError:
                pass
            first = None
            self._stop.wait(self._pause)
            self._pause = min(2 * self._pause, self._account.settings.poll_seconds)

    def _follow(self, mailbox: Mailbox) -> None:
        poll = self._account.settings.poll_seconds
        with mailbox.client() as client:
            self._socket, can_idle = client.socket(), client.has_capability("IDLE")
        while not self._stop.is_set():
            folders = mailbox.folders(self._scan) or ()
            main = next((f for f in folders if f.uri == self._scan.root), None)
            main = main or next((f for f in folders if f.name.upper() == "INBOX"), None)
            before = main and mailbox.examine(main)
            self._tell(mailbox)
            self._pause = RECONNECT_SECONDS
            if not (main and can_idle):
                self._stop.wait(poll)
            elif mailbox.examine(main) == before:  # Else something came during the look.
                with mailbox.client() as client:
                    client.idle()
                    client.idle_check(poll)
                    client.idle_done()

    def _tell(self, mailbox: Mailbox) -> None:
        while True:
            found = Progress(mailbox, self._scan, self._marks)
            for uri in found.removed:
                self._hint(uri, True, True)
            for item in found.items:
                if isinstance(item, Item):
                    self._hint(item.uri, False, False)
            self._marks = found.marks
            if not found.more:
                return
