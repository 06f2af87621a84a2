"""An embedder with no model: words of one topic give one direction. It logs what it is given."""

import os
import random
import re
from pathlib import Path

from kontextual import EmbedderInfo, hookimpl

TOPICS = {"dog": "pet", "dogs": "pet", "puppy": "pet", "wages": "pay", "salary": "pay"}


def direction(word, model):
    chance = random.Random(f"{model} {TOPICS.get(word, word)}")
    return [chance.gauss(0, 4 if word in TOPICS else 1) for _ in range(24 + len(model))]


class Topical:
    info = EmbedderInfo(name="topical", version="1")

    def embed(self, model, texts, question):
        if Path(f"{model}.broken").exists():
            raise ConnectionError("it is out of order")
        if not question:
            with open(os.environ["SCRIPTED_LOG"], "a") as log:
                log.writelines(f"{model} {text!r}\n" for text in texts if "model work" not in text)
        found = (re.findall(r"\w+", text.lower()) or [""] for text in texts)
        return [
            list(map(sum, zip(*(direction(word, model) for word in words), strict=True)))
            for words in found
        ]


@hookimpl
def kontextual_embedders():
    return [Topical()]
