"""Samba, OpenSSH and Dovecot on loopback. Their users exist only for them, through nss_wrapper."""

import glob
import importlib.util
import os
import select
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import suppress
from itertools import count
from pathlib import Path

from tests.servers import HOST, Relay, free_port, is_listening
from tests.support import Folder, require, until

PASSWORD = "s3cr3t/of-the-tëst"
USERS = {"anna": 61001, "ben": 61002, "cara": 61003}  # Each has a group of the same number.
STAFF = 61100  # The group of anna and ben.


def program(name):
    found = shutil.which(name) or shutil.which(name, path="/usr/sbin")
    require(found, f"{name} is not installed.")
    return found


class Server:
    library = ""

    def __enter__(self):
        wrappers = glob.glob("/usr/lib/*/libnss_wrapper.so")
        require(wrappers, "libnss-wrapper is not installed.")
        require(importlib.util.find_spec(self.library), f"{self.library} is not installed.")
        require(os.geteuid() == 0, "Only root can run a server for several users.")
        self.home, self.port, self._numbers = Path(tempfile.mkdtemp()), free_port(), count()
        self.home.chmod(0o755)
        hashed = self.run("openssl", "passwd", "-6", "-stdin", input=PASSWORD).strip()
        users = [f"{name}:{hashed}:{n}:{n}::{self.home}:/bin/sh" for name, n in USERS.items()]
        groups = [f"{name}s:x:{n}:" for name, n in USERS.items()] + [f"staffers:x:{STAFF}:anna,ben"]
        for name, lines in (("passwd", users), ("group", groups)):
            self.write(name, Path("/etc", name).read_text() + "\n".join(lines) + "\n")
        self.env = os.environ | {
            "LD_PRELOAD": wrappers[0],
            "NSS_WRAPPER_PASSWD": str(self.home / "passwd"),
            "NSS_WRAPPER_GROUP": str(self.home / "group"),
        }
        command = self.prepare()
        with open(self.home / "output", "wb") as log:
            self._process = subprocess.Popen(
                command,
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        until(lambda: self._process.poll() is not None or is_listening(self.port))
        assert self._process.poll() is None, (self.home / "output").read_text()
        return self

    def __exit__(self, *_):
        os.killpg(self._process.pid, signal.SIGTERM)
        self._process.wait()
        shutil.rmtree(self.home, ignore_errors=True)

    def write(self, name, text):
        (self.home / name).write_text(text)
        return str(self.home / name)

    def run(self, name, *arguments, **settings):
        command, env = [program(name), *map(str, arguments)], getattr(self, "env", None)
        done = subprocess.run(command, env=env, capture_output=True, text=True, **settings)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def new_folder(self):
        return Folder(self.home / "files" / f"test{next(self._numbers)}")


class Samba(Server):
    """The share `files` shows Unix permissions, `windows` keeps Windows ones, `dfs` has links."""

    library = "smbprotocol"

    def prepare(self):
        folders = ["private dir", "lock directory", "state directory", "cache directory"]
        folders += ["pid directory", "ncalrpc dir"]
        for name in [*folders, "files"]:
            (self.home / name.split()[0]).mkdir()
        places = "\n".join(f"{name} = {self.home / name.split()[0]}" for name in folders)
        self.config = self.write(
            "smb.conf",
            f"""[global]
            {places}
            interfaces = {HOST}
            bind interfaces only = yes
            smb ports = {self.port}
            disable netbios = yes
            netbios name = FILES
            server role = standalone server
            log file = {self.home}/log
            load printers = no
            disable spoolss = yes
            multicast dns register = no
            map to guest = bad user
            [files]
            path = {self.home}/files
            read only = no
            [windows]
            path = {self.home}/files
            read only = no
            vfs objects = acl_xattr
            acl_xattr:ignore system acls = yes
            acl_xattr:default acl style = everyone
            acl_xattr:security_acl_name = user.NTACL
            [dfs]
            path = {self.home}/files
            msdfs root = yes
            """,
        )
        for user in USERS:
            self.run("smbpasswd", "-c", self.config, "-s", "-a", user, input=f"{PASSWORD}\n" * 2)
        return [program("smbd"), "--foreground", "--no-process-group", "-s", self.config]

    def sid(self, user):
        lines = self.run("pdbedit", "-s", self.config, "-v", "-u", user).splitlines()
        return next(line.split()[-1] for line in lines if line.startswith("User SID"))


class OpenSsh(Server):
    library = "paramiko"

    def __init__(self, settings=""):
        self._settings = settings

    def prepare(self):
        self.key, self.locked_key = self.new_key("key"), self.new_key("locked", PASSWORD)
        self.host_key = Path(self.new_key("host") + ".pub").read_text()
        allowed = "".join(Path(key + ".pub").read_text() for key in (self.key, self.locked_key))
        os.makedirs("/run/sshd", exist_ok=True)  # It insists on this empty folder.
        config = f"""ListenAddress {HOST}:{self.port}
            HostKey {self.home}/host
            PidFile none
            AuthorizedKeysFile {self.write("allowed", allowed)}
            StrictModes no
            UsePAM no
            DisableForwarding yes
            Subsystem sftp internal-sftp
            ForceCommand internal-sftp
            {self._settings}
            """
        return [program("sshd"), "-D", "-e", "-f", self.write("sshd_config", config)]

    def new_key(self, name, passphrase=""):
        self.run("ssh-keygen", "-q", "-t", "ed25519", "-N", passphrase, "-f", self.home / name)
        return str(self.home / name)


class Dovecot(Server):
    """Any name signs in with the password. `port` offers STARTTLS, and `tls_port` begins in TLS."""

    library = "imapclient"

    def __init__(self, certified=HOST):
        """`certified` is the name in its certificate. With None it offers no TLS."""
        self._tls = certified

    def prepare(self):
        import trustme

        authority, self.tls_port = trustme.CA(), free_port()
        self.ca_file = self.write("ca.pem", authority.cert_pem.bytes().decode())
        pem = (
            authority.issue_cert(self._tls or HOST).private_key_and_cert_chain_pem.bytes().decode()
        )
        (self.home / "mail").mkdir()
        os.chown(self.home / "mail", 65534, 65534)
        config = f"""base_dir = {self.home}/run
            state_dir = {self.home}/state
            log_path = {self.home}/log
            protocols = imap
            listen = {HOST}
            ssl = {"yes" if self._tls else "no"}
            ssl_cert = <{self.write("server.pem", pem)}
            ssl_key = <{self.home}/server.pem
            auth_failure_delay = 0
            mail_location = maildir:{self.home}/mail/%u
            mail_fsync = never
            passdb {{
              driver = static
              args = password={PASSWORD}
            }}
            userdb {{
              driver = static
              args = uid=65534 gid=65534
            }}
            service anvil {{
              unix_listener anvil-auth-penalty {{
                mode = 0
              }}
            }}
            service imap-login {{
              inet_listener imap {{
                port = {self.port}
              }}
              inet_listener imaps {{
                port = {self.tls_port if self._tls else 0}
              }}
            }}
            """
        self.config = self.write("dovecot.conf", config)
        self.env = dict(os.environ)  # Its users are its own.
        return [program("dovecot"), "-F", "-c", self.config]

    def new_user(self):
        """A name, and a client that is signed in with it."""
        from imapclient import IMAPClient

        user = f"anna{next(self._numbers)}@example.org"
        client = IMAPClient(HOST, self.port, ssl=False)
        client.plain_login(user, PASSWORD)
        return user, client


class Line(Relay):
    """A relay that counts connections and the server's bytes, and can break at a byte.

    When `received` reaches the first of the `cuts`, that connection ends and the cut is used up.
    With `is_silent` nothing is passed on.
    """

    def __init__(self, target):
        self.connections = self.received = 0
        self.cuts, self.is_silent, self._open = [], False, []
        self._server_port = target
        super().__init__(target)

    def __exit__(self, *_):
        super().__exit__()
        self.hang_up()

    @property
    def is_in_use(self):
        return any(client.fileno() >= 0 for client in self._open)

    def hang_up(self):
        while self._open:
            with suppress(OSError):
                self._open.pop().shutdown(socket.SHUT_RDWR)

    def finish_request(self, client, _):
        self.connections += 1
        self._open.append(client)
        with suppress(OSError), socket.create_connection((HOST, self._server_port)) as server:
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            while True:
                for end in select.select([client, server], [], [])[0]:
                    if not (data := end.recv(1 << 16)):
                        return
                    if end is server and self._is_cut(data, client):
                        return
                    if not self.is_silent:
                        (client if end is server else server).sendall(data)

    def _is_cut(self, data, client):
        self.received += len(data)
        if self.cuts and self.received >= self.cuts[0]:
            client.sendall(data[: max(len(data) - (self.received - self.cuts.pop(0)) - 1, 0)])
            return True
        return False
