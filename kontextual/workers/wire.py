"""The messages between the supervisor and a worker: MessagePack, each behind its length."""

from msgspec import Struct, msgpack

from kontextual.extraction.source import Attachment
from kontextual.model.extraction import Reading, Task
from kontextual.model.options import Options

HEADER = 8


class Order(Struct, array_like=True):
    """Tasks, which the worker does in this order. `lane` is the same for all of one job's.

    `heard` counts the bytes of attachments that have arrived from this worker so far.
    `hands` is how many workers a file may be divided among.
    """

    lane: int
    options: Options
    tasks: list[Task]
    heard: int = 0
    hands: int = 1


class Ready(Struct, tag=0, array_like=True):
    """The plugins that the worker has, and why it lacks any."""

    inventory: dict[str, str]
    problems: list[str]


class Parsing(Struct, tag=1, array_like=True, gc=False):
    """The current task's file is about to go to its extractor."""

    reading: Reading


class Done(Struct, tag=2, array_like=True, gc=False):
    reading: Reading
    attachments: list[Attachment]


class Later(Struct, tag=3, array_like=True):
    """The current task was not done: the members of earlier ones should be read first."""


_encoder = msgpack.Encoder()


def frame(message: object) -> bytearray:
    buffer = bytearray(HEADER)
    _encoder.encode_into(message, buffer, HEADER)
    buffer[:HEADER] = (len(buffer) - HEADER).to_bytes(HEADER)
    return buffer
