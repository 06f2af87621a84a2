"""Sign in to an SSH server whose host key is known."""

import errno
import logging
import os
import shlex
import socket
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Any

import paramiko
from paramiko.hostkeys import HostKeyEntry, InvalidHostKey
from paramiko.pkey import UnknownKeyType

from kontextual import KontextualError
from kontextual_plugins.connectors.network.accounts import Account

_USUAL_KEYS = ("~/.ssh/id_ed25519", "~/.ssh/id_ecdsa", "~/.ssh/id_rsa")
logging.getLogger("paramiko").addHandler(logging.NullHandler())  # Else it prints tracebacks.


def sign_in(account: Account) -> paramiko.SSHClient:
    """Whoever calls keeps the client: its connection closes when it is collected."""
    client, timeout = paramiko.SSHClient(), account.settings.timeout
    client.set_missing_host_key_policy(_Distrust(account))
    _load_known_hosts(client.get_host_keys(), account)
    connection = socket.create_connection((account.host, account.port), timeout)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    how: dict[str, Any] = dict.fromkeys(("timeout", "banner_timeout", "auth_timeout"), timeout)
    how["auth_strategy"] = _Login(account)
    try:
        client.connect(account.host, account.port, sock=connection, **how)
    except BaseException as error:
        client.close()
        connection.close()
        if isinstance(error, paramiko.BadHostKeyException):
            message = f"The host key of {account.host} has changed to {error.key.fingerprint}."
            hint = f"If its administrator confirms that, correct {account.settings.known_hosts}."
            raise KontextualError("source.untrusted", message, hint) from None
        if isinstance(error, paramiko.SSHException | EOFError):
            cause = account.quote(error) or "The server ended the connection"
            raise ConnectionError(errno.ECONNRESET, cause) from error
        raise
    return client


def _load_known_hosts(known: paramiko.HostKeys, account: Account) -> None:
    """paramiko's own loader stops at a line that begins with a marker, such as `@revoked`."""
    entries, revoked = [], []
    path = os.path.expanduser(account.settings.known_hosts)
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            lines = [line.split() for line in file if line.strip()]
    except FileNotFoundError:
        return
    except OSError as error:
        raise KontextualError("config.invalid", f"{path}: {error.strerror}.") from None
    for first, *rest in lines:
        with suppress(InvalidHostKey, paramiko.SSHException, ValueError):
            if first == "@revoked":
                revoked.append(HostKeyEntry.from_line(" ".join(rest)))
            elif first[0] not in "#@":
                entries.append(HostKeyEntry.from_line(" ".join([first, *rest])))
    banned = {entry.key for entry in revoked if entry}
    for entry in entries:
        if entry and entry.key not in banned:
            for name in entry.hostnames:
                known.add(name, entry.key.get_name(), entry.key)


class _Distrust(paramiko.MissingHostKeyPolicy):
    def __init__(self, account: Account) -> None:
        self._account = account

    def missing_host_key(self, client: object, hostname: str, key: paramiko.PKey) -> None:
        account, file = self._account, self._account.settings.known_hosts
        message = f"The host key of {account.host}, {key.fingerprint}, is not trusted in {file}."
        command = shlex.join(["ssh-keyscan", "-p", str(account.port), account.host])
        hint = f"If the server's administrator confirms it, add what `{command}` prints."
        raise KontextualError("source.untrusted", message, hint)


class _Login:
    """Keys, and then the password. It never prompts, and tells a refusal from a lost connection."""

    def __init__(self, account: Account) -> None:
        self._account = account
        self._passed_over: list[str] = []

    def authenticate(self, transport: paramiko.Transport) -> None:
        account, tried = self._account, 0
        if not account.user:
            account.require_password()
        with closing(paramiko.Agent()) as agent:
            for secret in self._secrets(agent):
                tried += 1
                with suppress(paramiko.AuthenticationException):
                    if isinstance(secret, str):
                        transport.auth_password(account.user, secret)
                    else:
                        transport.auth_publickey(account.user, secret)
                if transport.is_authenticated():
                    return
                if not transport.is_active():
                    cause = "The server ended the connection while signing in"
                    raise ConnectionError(errno.ECONNRESET, cause)
        cause = "it takes no key or password that was offered" if tried else "there is no key"
        hint = "Load a key into ssh-agent, set `key_file` under [options.sftp], "
        hint += f"or put a password in {account.settings.password_env}."
        raise account.refusal("; ".join([cause, *self._passed_over]), hint)

    def _secrets(self, agent: paramiko.Agent) -> Iterator[paramiko.PKey | str]:
        settings = self._account.settings
        if settings.key_file:  # A server allows few tries, so none is spent on other keys.
            yield from self._key_in(settings.key_file)
        else:
            yield from agent.get_keys()
            for path in filter(os.path.exists, map(os.path.expanduser, _USUAL_KEYS)):
                yield from self._key_in(path)
        if self._account.password:
            yield self._account.password

    def _key_in(self, path: str) -> Iterator[paramiko.PKey]:
        variable = self._account.settings.passphrase_env
        for passphrase in (None, os.fsencode(os.environ.get(variable, ""))):
            try:
                key = paramiko.PKey.from_path(os.path.expanduser(path), passphrase)  # type: ignore[arg-type]
            except OSError as error:
                problem = f"{path} cannot be read ({error.strerror})"
            except (paramiko.SSHException, UnknownKeyType, TypeError, ValueError):
                problem = f"{path} is no private key, or {variable} is not its passphrase"
            else:
                yield key
                return
        self._passed_over.append(problem)
