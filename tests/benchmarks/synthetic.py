"""A source of any number of passages, and vectors for them that need no model.

Words follow Zipf's law over English function words and 200,000 invented ones. A vector has 384
numbers, made from 64 of falling weight: half from its document's topic and half from its text.
"""

import hashlib
import random
from functools import cache

from kontextual import ConnectorInfo, EmbedderInfo, Item, Permissions, hookimpl

PER_DOCUMENT = 100
TOPICS = 2000
COMMON = "the of and to a in is was for that with as on by are were be it this from at or an"


@cache
def vocabulary():
    """Each word as often as it is to be drawn."""
    import numpy

    chance = random.Random(0)
    syllables = [first + second for first in "bcdfghklmnprstvw" for second in "aeiou"]
    endings = ["", "", "", "s", "ed", "ing", "er", "tion"]
    words = COMMON.split()
    words += [
        "".join(chance.choices(syllables, k=chance.randint(2, 4))) + chance.choice(endings)
        for _ in range(200_000)
    ]
    shares = numpy.cumsum(1 / numpy.arange(2, len(words) + 2))
    return numpy.array(words, object), shares / shares[-1]


def paragraphs(document):
    """Each is too long to be joined to the next. Its first word names the topic."""
    import numpy

    words, shares = vocabulary()
    drawn = numpy.random.default_rng(document).random((PER_DOCUMENT, 50))
    return [f"T{document % TOPICS} {' '.join(row)}." for row in words[shares.searchsorted(drawn)]]


def questions(passages, count):
    """Ten words of some passage, behind its topic."""
    chance = random.Random(1)
    for _ in range(count):
        text = chance.choice(paragraphs(chance.randrange(passages // PER_DOCUMENT)))
        topic, *words = text.rstrip(".").split()
        yield f"{topic} what {' '.join(chance.sample(words, 10))}"


class Documents:
    """`synthetic://N` has N passages. `group:few` may read a hundredth of them."""

    info = ConnectorInfo(name="synthetic", version="1", schemes=("synthetic",))

    def list(self, scan):
        count = int(scan.root.rpartition("/")[2]) // PER_DOCUMENT
        few = set(random.Random(2).sample(range(count), count // 100))
        for number in range(count):
            readers = ("group:few",) if number in few else ("group:many",)
            yield Item(f"{scan.root}/{number}.txt", "1", 40_000, Permissions(readers=readers))

    def read(self, item, limit):
        number = int(item.uri.rpartition("/")[2].removesuffix(".txt"))
        return "\n\n".join(paragraphs(number)).encode(), item


class Vectors:
    info = EmbedderInfo(name="synthetic", version="1")

    def embed(self, model, texts, question):
        import numpy

        def factors(keys):
            digests = b"".join(hashlib.blake2b(key.encode()).digest() for key in keys)
            return numpy.frombuffer(digests, "i1").reshape(-1, 64).astype("f4")

        own = factors(texts) + factors(text.partition(" ")[0] for text in texts)
        return numpy.einsum("ij,jk->ik", own, _axes())


@cache
def _axes():
    import numpy

    weights = numpy.arange(4, 68) ** -0.5
    return (numpy.random.default_rng(0).normal(size=(64, 384)) * weights[:, None]).astype("f4")


@hookimpl
def kontextual_connectors():
    return [Documents()]


@hookimpl
def kontextual_embedders():
    return [Vectors()]
