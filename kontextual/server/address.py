"""Where the server listens, and the names under which it may be asked."""

import ipaddress
import socket
from dataclasses import dataclass
from urllib.parse import quote, urlsplit

from kontextual.model.errors import KontextualError


@dataclass(frozen=True)
class Address:
    """`url` is where people find it, which may be a proxy's. It has no slash at its end."""

    url: str
    names: frozenset[str]

    @property
    def prefix(self) -> str:
        return urlsplit(self.url).path

    @property
    def is_secure(self) -> bool:
        return self.url.startswith("https:")

    def answers_to(self, host: str) -> bool:
        """A web page can point a name of its own at this machine, but not a numeric address."""
        try:
            name = urlsplit("//" + host).hostname or ""
            return name in self.names or bool(ipaddress.ip_address(name))
        except ValueError:
            return False

    def is_own(self, origin: str, host: str) -> bool:
        return origin.partition("://")[2].lower() in (host.lower(), urlsplit(self.url).netloc)


def listen(host: str, port: int) -> socket.socket:
    try:
        family, *_, place = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(place[:2], family=family, backlog=2048)
        # Connections inherit this. Without it a body waits 40 ms for its headers' acknowledgement.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return listener
    except (OSError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        message = f"The server cannot listen on {host}, port {port}: {cause}."
        hint = "Choose another --port or --host, or stop the program that has it."
        raise KontextualError("server.cannot_listen", message, hint) from error


def is_loopback(listener: socket.socket) -> bool:
    return ipaddress.ip_address(listener.getsockname()[0]).is_loopback


def address_of(listener: socket.socket, host: str, url: str | None) -> Address:
    bound, port = listener.getsockname()[:2]
    names = {"localhost", host.lower()}
    if ipaddress.ip_address(bound).is_unspecified:
        names.add(host := socket.gethostname().lower())
    own = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    try:
        parts = urlsplit(url or own)
        is_plain = parts.path == quote(parts.path) and not (parts.query or parts.fragment)
        if parts.scheme in ("http", "https") and parts.hostname and is_plain and not parts.username:
            whole = f"{parts.scheme}://{parts.netloc.lower()}{parts.path.rstrip('/')}"
            return Address(whole, frozenset({*names, parts.hostname}))
    except ValueError:
        pass
    hint = "Write it as https://example.org or https://example.org/files."
    raise KontextualError("config.invalid", "--url is not the address of a site.", hint)
