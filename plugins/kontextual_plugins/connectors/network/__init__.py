"""Servers that are signed in to: SMB, SFTP and IMAP. Their libraries load on first use."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from kontextual import ConnectorInfo, hookimpl
from kontextual_plugins.connectors.network.accounts import (
    Account,
    ImapSettings,
    SftpSettings,
    SmbSettings,
)
from kontextual_plugins.connectors.network.connector import NetworkConnector

if TYPE_CHECKING:
    from kontextual import Cursor, Delta, Scan
    from kontextual_plugins.connectors.network.imap import Mailbox
    from kontextual_plugins.connectors.network.imap_idle import MailEvents
    from kontextual_plugins.connectors.network.sftp import SftpSession
    from kontextual_plugins.connectors.network.smb import SmbSession


class Smb(NetworkConnector["SmbSession"]):
    info = ConnectorInfo(
        name="smb", version="1", schemes=("smb",), capabilities=("selects", "remote", "permissions")
    )
    library = "smbprotocol"
    settings = SmbSettings

    def connect(self, account: Account) -> "SmbSession":
        from kontextual_plugins.connectors.network.smb import SmbSession

        return SmbSession(account)


class Sftp(NetworkConnector["SftpSession"]):
    info = ConnectorInfo(
        name="sftp", version="1", schemes=("sftp",), capabilities=("selects", "remote")
    )
    library = "paramiko"
    settings = SftpSettings

    def connect(self, account: Account) -> "SftpSession":
        from kontextual_plugins.connectors.network.sftp import SftpSession

        return SftpSession(account)


class Imap(NetworkConnector["Mailbox"]):
    """It is not `remote`: servers allow an account few connections, so a worker has just one."""

    info = ConnectorInfo(
        name="imap",
        version="1",
        schemes=("imap", "imaps"),
        source_types=("message", "folder"),
        capabilities=("selects", "events", "changes"),
        max_workers=6,  # Dovecot allows an account ten, and listing and IDLE take one each.
    )
    library = "imapclient"
    settings = ImapSettings

    def connect(self, account: Account) -> "Mailbox":
        from kontextual_plugins.connectors.network.imap import Mailbox

        return Mailbox(account)

    def changes(self, scan: "Scan", cursor: "Cursor | None") -> "Delta":
        from kontextual_plugins.connectors.network.imap_changes import changes

        [delta] = self.ask(scan.root, lambda mailbox: [changes(mailbox, scan, cursor)])
        return delta

    def subscribe(self, root: str, hint: Callable[[str, bool, bool], None]) -> "MailEvents":
        from kontextual_plugins.connectors.network.imap_idle import MailEvents

        return MailEvents(self.account(root), root, hint)


@hookimpl
def kontextual_connectors() -> list[object]:
    return [Smb(), Sftp(), Imap()]
