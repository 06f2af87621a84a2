"""Sign in to an IMAP server, over TLS unless the user has said otherwise."""

import errno
import os
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientAbortError, IMAPClientError, LoginError, ProtocolError

from kontextual import KontextualError
from kontextual_plugins.connectors.network.accounts import Account

_PASSING = ("[UNAVAILABLE]", "[LIMIT]", "[INUSE]", "[SERVERBUG]", "Too many simultaneous")


def sign_in(account: Account) -> IMAPClient:
    account.require_password()
    settings, is_tls, context = account.settings, account.scheme == "imaps", _context(account)
    with os_errors(account):
        client = IMAPClient(
            account.host, account.port, ssl=is_tls, ssl_context=context, timeout=settings.timeout
        )
    try:
        with os_errors(account):
            if not is_tls and not settings.plaintext:
                if not client.has_capability("STARTTLS"):
                    message = f"{account.host} offers no encryption, so no password was sent."
                    hint = "Use imaps://, or set `plaintext = true` under [options.imap]."
                    raise KontextualError("source.untrusted", message, hint)
                client.starttls(context)
            _log_in(client, account)
    except BaseException:
        hang_up(client)
        raise
    client.normalise_times = False
    client.folder_encode = False  # Else one name that is wrongly encoded fails the list of all.
    return client


def hang_up(client: IMAPClient) -> None:
    with suppress(OSError):
        client.shutdown()


@contextmanager
def os_errors(account: Account) -> Iterator[None]:
    """A command that the server refuses is an `OSError`; all else has spoiled the connection."""
    try:
        yield
    except ssl.SSLCertVerificationError as error:
        message = f"The certificate of {account.host} is not trusted: {error.verify_message}."
        hint = "If your organisation issued it, set `ca_file` under [options.imap]."
        raise KontextualError("source.untrusted", message, hint) from None
    except TimeoutError as error:
        raise TimeoutError(errno.ETIMEDOUT, "The server did not answer") from error
    except (OSError, IMAPClientAbortError, ProtocolError) as error:
        cause = account.quote(getattr(error, "strerror", None) or error)
        raise ConnectionError(errno.ECONNRESET, cause) from None
    except IMAPClientError as error:
        cause = account.quote(error)
        raise OSError(errno.EACCES if "[NOPERM]" in cause else errno.EIO, cause) from None


def _context(account: Account) -> ssl.SSLContext:
    path = account.settings.ca_file
    try:
        return ssl.create_default_context(cafile=path and os.path.expanduser(path))
    except OSError as error:
        message = f"The `ca_file` {path} cannot be read: {error.strerror}."
        raise KontextualError("config.invalid", message) from None


def _log_in(client: IMAPClient, account: Account) -> None:
    user, password = account.user, account.password
    try:
        if client.has_capability("AUTH=PLAIN"):
            client.plain_login(user, password)
        elif (user + password).isascii() and password.isprintable():
            client.login(user, password)
        else:
            raise account.refusal("it takes only ASCII in a name or password")
    except UnicodeError:
        raise account.refusal("the name or password is not UTF-8") from None
    except LoginError as error:
        said = str(error).removeprefix("b'").rstrip("'")
        if isinstance(error.__context__, IMAPClientAbortError):
            raise IMAPClientAbortError(said) from None
        if any(sign in said for sign in _PASSING):
            raise IMAPClientAbortError(f"It takes no further connection now: {said}") from None
        raise account.refusal(said) from None
