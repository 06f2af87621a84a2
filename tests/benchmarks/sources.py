"""SMB, SFTP and IMAP on loopback, against their bare client libraries. It needs root."""

import os
import random
import resource
import shutil
import sys
import tempfile
from contextlib import chdir
from functools import partial
from pathlib import Path
from statistics import median

from kontextual import Workspace
from tests.benchmarks.inputs import WORDS
from tests.benchmarks.timing import report, run
from tests.servers import HOST
from tests.sources.servers import PASSWORD, Dovecot, OpenSsh, Samba

KONTEXTUAL = Path(sys.executable).with_name("kontextual")
CLIENTS = Path(__file__).with_name("clients.py")
FILES, MESSAGES, FOLDERS, ROUNDS = 1000, 5000, 20, 3


def texts(count):
    """Each a folder's name and 400 words."""
    chance = random.Random(1)
    for number in range(count):
        lines = (" ".join(chance.choices(WORDS, k=10)) for _ in range(40))
        yield f"folder{number % FOLDERS}", "\r\n".join(lines)


def filled(folder):
    for number, (name, text) in enumerate(texts(FILES)):
        os.utime(folder.write(f"{name}/{number}.txt", text), (0, 1e9))
    return folder.path


def smb():
    with Samba() as server:
        url = f"smb://anna@{HOST}:{server.port}/files/{filled(server.new_folder()).name}"
        measure("smb", url, FILES, "", "smb_without_readers")


def sftp():
    with OpenSsh() as server:
        known = server.write("known", f"[{HOST}]:{server.port} {server.host_key}")
        url = f"sftp://anna@{HOST}:{server.port}{filled(server.new_folder())}"
        measure("sftp", url, FILES, f"known_hosts = '{known}'\nkey_file = '{server.key}'")


def imap():
    with Dovecot() as server:
        user, client = server.new_user()
        folders = {}
        for name, text in texts(MESSAGES):
            folders.setdefault(name, []).append(f"From: {user}\r\nSubject: Notes\r\n\r\n{text}")
        for name, messages in folders.items():
            client.create_folder(name)
            client.multiappend(name, messages)
        url = f"imaps://{user}@{HOST}:{server.tls_port}"
        measure("imap", url, MESSAGES, f"ca_file = '{server.ca_file}'")


def measure(name, url, count, options, *others):
    def client(which, work):
        return partial(run, sys.executable, CLIENTS, which, url, work, count)

    def first():
        shutil.rmtree(".kontextual", ignore_errors=True)
        return run(KONTEXTUAL, "ingest", url)

    os.environ[f"KONTEXTUAL_{name.upper()}_PASSWORD"] = PASSWORD
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        Path("kontextual.toml").write_text(f"[options.{name}]\n{options}")
        for scan, work, ingest in (
            ("first scan", "read", first),
            ("rescan", "list", partial(run, KONTEXTUAL, "ingest", url)),
        ):
            sides = {"the connector alone": client("connector", work), "`ingest`": ingest}
            sides |= {bare: client(bare, work) for bare in (name, *others)}
            times = medians(sides)
            pairs = [("the connector alone", name), *(("`ingest`", b) for b in (name, *others))]
            for ours, bare in pairs:
                label = f"{name.upper()}, {scan} of {count:,}: {ours}, against `{bare}`"
                shown = ("{:.2f} s, {:.2f} s CPU".format(*times[side]) for side in (ours, bare))
                wall, cpu = (a / b for a, b in zip(times[ours], times[bare], strict=True))
                report(label, *shown, f"{wall:.2f}, {cpu:.2f}", "2" if bare == name else "")
        with Workspace() as workspace:
            assert sum(1 for _ in workspace.assets()) == count


def medians(sides):
    """For each side, its wall time and the CPU time of its processes, but not the server's."""
    taken = {name: [] for name in sides}
    for _ in range(ROUNDS):
        for name, side in sides.items():
            before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            seconds = side().seconds
            cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
            taken[name].append((seconds, cpu))
    return {name: tuple(map(median, zip(*runs, strict=True))) for name, runs in taken.items()}


def sources():
    smb(), sftp(), imap()
