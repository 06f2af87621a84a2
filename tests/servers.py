"""Real servers on loopback, and a relay that can make them misbehave."""

import contextlib
import glob
import importlib.util
import os
import shutil
import socket
import socketserver
import subprocess
import sys
import tempfile
import threading
from contextlib import contextmanager

from tests.support import background, require, until

HOST = "127.0.0.1"


@contextmanager
def answering(server):
    """One of the standard library's servers, run in a thread until the block ends."""
    with server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def free_port():
    with socket.create_server((HOST, 0)) as probe:
        return probe.getsockname()[1]


def is_listening(port):
    with contextlib.suppress(OSError), socket.create_connection((HOST, port)):
        return True
    return False


class Postgres:
    """Its user `tester` needs no password, and `guarded` has one."""

    PASSWORD = "p4ss-w0rd-of-the-test"

    def __init__(self, pgvector=False):
        """PGVECTOR_PREFIX names an installation that has pgvector, such as conda-forge's."""
        self._pgvector = pgvector

    def __enter__(self):
        found = sorted(glob.glob("/usr/lib/postgresql/*/bin/pg_ctl")) or [shutil.which("pg_ctl")]
        if self._pgvector:
            prefix = os.environ.get("PGVECTOR_PREFIX")
            require(prefix, "PGVECTOR_PREFIX names no PostgreSQL with pgvector.")
            found = [f"{prefix}/bin/pg_ctl"]
        require(found[-1], "PostgreSQL is not installed.")
        require(importlib.util.find_spec("psycopg"), "The postgres extra is not installed.")
        self._pg_ctl, self._data, self.port = found[-1], tempfile.mkdtemp(), free_port()
        self._user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
        if self._user:
            shutil.chown(self._data, self._user)
        self.control("init", "-o", "-U tester -A trust -E UTF8 --no-sync")
        with open(f"{self._data}/pg_hba.conf", "w") as rules:
            rules.write(f"host all guarded {HOST}/32 password\nhost all all {HOST}/32 trust\n")
        self.start()
        self.sql("postgres", f"CREATE USER guarded SUPERUSER PASSWORD '{self.PASSWORD}'")
        return self

    def __exit__(self, *_):
        self.control("stop", "-m", "immediate")
        shutil.rmtree(self._data)

    def start(self):
        settings = f"-p {self.port} -h {HOST} -k '' -F"
        self.control("start", "-o", settings, "-l", f"{self._data}/log")

    def control(self, *arguments):
        command = [self._pg_ctl, "-D", self._data, "-w", "-s", *arguments]
        subprocess.run(command, user=self._user, cwd="/", check=True, stdout=subprocess.DEVNULL)

    def busy_seconds(self):
        """The CPU time of the server's living processes."""
        import psutil

        with open(f"{self._data}/postmaster.pid") as file:
            server = psutil.Process(int(file.readline()))
        return sum(sum(process.cpu_times()[:2]) for process in server.children())

    def new_database(self):
        name = "test_" + os.urandom(6).hex()
        self.sql("postgres", f"CREATE DATABASE {name}")
        return f"postgresql://tester@{HOST}:{self.port}/{name}"

    def sql(self, database, statement):
        import psycopg

        url = f"postgresql://tester@{HOST}:{self.port}/{database.rpartition('/')[2]}"
        with psycopg.connect(url, autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None


@contextmanager
def s3():
    """Gives the port."""
    require(shutil.which("moto_server"), "The S3 server (moto_server) is not installed.")
    require(importlib.util.find_spec("s3fs"), "The s3 extra is not installed.")
    port = free_port()
    command = ["moto_server", "-H", HOST, "-p", str(port)]
    server = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        until(lambda: is_listening(port))
        yield port
    finally:
        server.kill()
        server.wait()


@contextmanager
def dask(prefixes=((), ())):
    """A scheduler, and a worker process behind each command prefix. Gives port and workers."""
    require(importlib.util.find_spec("distributed"), "The dask extra is not installed.")
    import distributed

    port = free_port()
    quiet = ["--host", HOST, "--no-dashboard", "--dashboard-address", f"{HOST}:0"]
    with contextlib.ExitStack() as stack:

        def start(program, *arguments, prefix=()):
            command = [*prefix, sys.executable, "-P", "-m", f"distributed.cli.{program}"]
            return stack.enter_context(background(*arguments, *quiet, command=command))

        start("dask_scheduler", "--port", str(port))
        address = f"tcp://{HOST}:{port}"
        workers = [
            start("dask_worker", address, "--nthreads", "1", "--no-nanny", prefix=prefix)
            for prefix in prefixes
        ]
        with distributed.Client(address, timeout=90, set_as_default=False) as client:
            client.wait_for_workers(len(workers), 90)
        yield port, workers


class Relay(socketserver.ThreadingTCPServer):
    """Passes connections on to a port, while `is_up`.

    `intercept(data)` sees what a client sends. It may give bytes to answer in the server's place,
    `DROP` to end the connection there, or `CUT` to pass the data on and withhold the answer.
    """

    CUT, DROP = object(), object()
    daemon_threads = True

    def __init__(self, target):
        super().__init__((HOST, 0), None)
        self.port = self.server_address[1]
        self.intercept = lambda data: None
        self.is_up = True
        self._target = target
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def finish_request(self, client, _):
        if not self.is_up:
            return
        with contextlib.suppress(OSError), socket.create_connection((HOST, self._target)) as server:
            cut = threading.Event()
            answers = threading.Thread(target=_answer, args=(server, client, cut), daemon=True)
            answers.start()
            while data := client.recv(1 << 16):
                verdict = self.intercept(data)
                if isinstance(verdict, bytes):
                    client.sendall(verdict)
                    continue
                if verdict is self.DROP:
                    break
                if verdict is self.CUT:
                    cut.set()
                server.sendall(data)
            server.shutdown(socket.SHUT_RDWR)


def _answer(server, client, cut):
    with contextlib.suppress(OSError):
        while (data := server.recv(1 << 16)) and not cut.is_set():
            client.sendall(data)
        client.shutdown(socket.SHUT_RDWR)


def python(script):
    return [sys.executable, "-c", script]
