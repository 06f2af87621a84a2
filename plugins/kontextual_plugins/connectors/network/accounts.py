"""Whom to sign in as, where and how: a URL, the config and the environment taken together."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any
from urllib.parse import urlsplit

import msgspec
from msgspec import Meta, Struct

from kontextual import KontextualError, decode_path

Seconds = Annotated[float, Meta(gt=0, le=86_400)]
_PORTS = {"smb": 445, "sftp": 22, "imap": 143, "imaps": 993}


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    password_env: str = ""
    timeout: Seconds = 60.0


class SmbSettings(Settings, frozen=True):
    password_env: str = "KONTEXTUAL_SMB_PASSWORD"
    bypass_traverse: bool = False
    share_readers: tuple[str, ...] = ("everyone",)


class SftpSettings(Settings, frozen=True):
    password_env: str = "KONTEXTUAL_SFTP_PASSWORD"
    passphrase_env: str = "KONTEXTUAL_SFTP_PASSPHRASE"
    key_file: str | None = None
    known_hosts: str = "~/.ssh/known_hosts"


class ImapSettings(Settings, frozen=True):
    password_env: str = "KONTEXTUAL_IMAP_PASSWORD"
    ca_file: str | None = None
    plaintext: bool = False
    poll_seconds: Seconds = 30.0


@dataclass(frozen=True)
class Account:
    scheme: str
    user: str
    host: str
    port: int
    settings: Any
    password: str = field(repr=False)

    def require_password(self) -> None:
        if not self.user:
            hint = f"Write it as {self.scheme}://USER@{self.host}/…"
            raise KontextualError("source.login_failed", "The URL names no user.", hint)
        if not self.password:
            message = f"There is no password for {self.user} at {self.host}."
            raise KontextualError("source.login_failed", message, self._where())

    def refusal(self, cause: str, hint: str | None = None) -> KontextualError:
        message = f"{self.host} refused to sign in {self.user}: {self.quote(cause)}."
        return KontextualError("source.login_failed", message, hint or self._where())

    def quote(self, said: object) -> str:
        """What a server or library said, as one line that cannot hold the password."""
        text = str(said).replace(self.password, "…") if self.password else str(said)
        return " ".join(text.split())[:300].rstrip(".")

    def _where(self) -> str:
        return f"The password is read from the environment variable {self.settings.password_env}."


def site_of(uri: str) -> str:
    return "/".join(uri.split("/", 3)[:3])


def path_of(uri: str) -> str:
    """The decoded path, with no slash at either end."""
    return decode_path(uri[len(site_of(uri)) + 1 :])


def account_of(uri: str, options: Mapping[str, Any], shape: type[Settings]) -> Account:
    """A table named `HOST` or `USER@HOST` within the options overrides them for that account."""
    scheme, _, authority = site_of(uri).partition("://")
    user, _, place = authority.rpartition("@")
    try:
        parts = urlsplit("//" + place)
        host, port, user = parts.hostname, parts.port or _PORTS[scheme], decode_path(user)
        if not host or parts.netloc != place or not user.isprintable():
            raise ValueError
    except ValueError:
        hint = f"Write it as {scheme}://USER@HOST/PATH, with :PORT after the host if need be."
        raise KontextualError("source.not_found", "The URL names no valid server.", hint) from None
    tables = {key.lower(): value for key, value in options.items() if isinstance(value, dict)}
    values = {key: value for key, value in options.items() if not isinstance(value, dict)}
    for name in (host, place, f"{user}@{host}", f"{user}@{place}"):
        values |= tables.get(name.lower(), {})
    try:
        settings = msgspec.convert(values, shape)
    except msgspec.ValidationError as error:
        hint = f"The options are: {', '.join(shape.__struct_fields__)}."
        message = f"Wrong option for {scheme}://: {error}."
        raise KontextualError("config.invalid", message, hint) from None
    return Account(scheme, user, host, port, settings, os.environ.get(settings.password_env, ""))
