"""What the tests of questions share."""

import hashlib
import random
from email.message import EmailMessage
from pathlib import Path

from kontextual import ConnectorInfo, Item, Permissions

TOPICAL = str(Path(__file__).with_name("topical.py"))
WORDS = ["apple", "cider", "press", "barrel", "orchard", "crate", "ladder", "frost", "bottle"]


def sentences(count, seed=0):
    chance = random.Random(seed)
    made = (" ".join(chance.choices(WORDS, k=chance.randint(4, 25))) for _ in range(count))
    return [sentence.capitalize() + "." for sentence in made]


def mail(body, subject="Crates", **headers):
    message = EmailMessage()
    message["From"], message["Subject"] = "Ann <ann@example.org>", subject
    message["Date"] = "Mon, 8 Sep 2025 09:12:00 +0000"
    for name, value in headers.items():
        message[name.replace("_", "-")] = value
    message.set_content(body)
    return bytes(message)


def names(found):
    return [each.uri.rpartition("/")[2] for each in found]


def asked(workspace, question, **options):
    return names(workspace.retrieve(question, **options))


def answers(workspace, question):
    """All of an answer that two workspaces of the same files must agree on."""
    return [(p.uri, p.context, p.text, p.locator, p.score) for p in workspace.retrieve(question)]


class Teams:
    """The folder `share` as `teams://share`. A file's first folder names the group that reads it.

    A file `NAME.readers` beside it names another.
    """

    info = ConnectorInfo(name="teams", version="1", schemes=("teams",))

    def list(self, scan):
        for path in sorted(Path("share").glob("*/*")):
            if path.suffix != ".readers":
                other = path.with_suffix(".readers")
                group = other.read_text() if other.exists() else path.parent.name
                token = hashlib.sha256(path.read_bytes() + group.encode()).hexdigest()
                rights = Permissions(readers=None if group == "unknown" else (f"group:{group}",))
                yield Item(f"teams://{path}", token, path.stat().st_size, rights)

    def read(self, item, limit):
        return Path(item.uri.removeprefix("teams://")).read_bytes(), item
