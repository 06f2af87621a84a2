"""Run a sentence-embedding model on this machine, with onnxruntime."""

import hashlib
import os
import re
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct, json

from kontextual import AdapterUnavailableError, EmbedderInfo
from kontextual_plugins.embedders import hub

WINDOW = 512  # Tokens, unless the model has fewer. A passage has about a quarter of that.
SAMPLE = 1 << 20  # Bytes at each end of the weights, which tell one model from another.


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    """What a model's own files may leave unsaid."""

    pooling: Literal["mean", "cls", "last"] | None = None
    question_prefix: str | None = None
    passage_prefix: str | None = None
    threads: int | None = None


class Onnx:
    info = EmbedderInfo(name="onnx", version="1")

    def __init__(self) -> None:
        self._settings = Settings()
        self._models: dict[str, _Model] = {}
        self._loading = threading.Lock()

    def configure(self, options: Mapping[str, Any]) -> None:
        self._settings = msgspec.convert(options, Settings)

    def unavailable(self) -> str | None:
        has_all = all(map(find_spec, ("onnxruntime", "tokenizers", "huggingface_hub")))
        return None if has_all else "Install kontextual with its `embed` extra."

    def prepare(self, model: str) -> str:
        return self._loaded(model).fingerprint

    def embed(self, model: str, texts: Sequence[str], question: bool) -> list[Any]:
        # One text at a time on each core: no padding is computed, and a quantized model, which
        # scales a whole batch at once, gives a text the same vector in any company.
        loaded = self._loaded(model)
        prefix = loaded.question_prefix if question else loaded.passage_prefix
        with ThreadPoolExecutor(self._settings.threads or os.cpu_count()) as pool:
            return list(pool.map(loaded.embed, [prefix + text for text in texts]))

    def _loaded(self, model: str) -> "_Model":
        with self._loading:
            if model not in self._models:
                is_folder = os.path.isabs(model) or model.startswith(".")
                folder = Path(model) if is_folder else hub.fetch(model)
                self._models[model] = _Model(model, folder, self._settings)
            return self._models[model]


class _Model:
    def __init__(self, name: str, folder: Path, settings: Settings) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # It is read as onnxruntime is imported.
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        onnxruntime.disable_telemetry_events()
        named = [folder / weights for weights in hub.WEIGHTS] + sorted(folder.glob("*.onnx"))
        weights = next(filter(Path.is_file, named), None)
        if not (weights and (folder / hub.TOKENIZER).is_file()):
            message = f"There is no model in {folder}."
            hint = f"Name a folder that holds {hub.TOKENIZER} and an .onnx file."
            raise AdapterUnavailableError("embedder.unavailable", message, hint)

        def stated(file: str) -> Any:
            return json.decode((folder / file).read_bytes()) if (folder / file).is_file() else {}

        modes = {"cls": "pooling_mode_cls_token", "last": "pooling_mode_lasttoken"}
        own = next((mode for mode, key in modes.items() if stated(hub.POOLING).get(key)), "mean")
        self._pooling = settings.pooling or own
        # The E5 models need these prefixes, and say so only in their descriptions.
        is_e5 = re.search(r"\be5-", Path(name).name.lower())
        prompts = {"query": "query: ", "passage": "passage: "} if is_e5 else {}
        prompts |= stated(hub.PROMPTS).get("prompts") or {}
        passage = prompts.get("passage") or prompts.get("document", "")
        self.question_prefix = _given(settings.question_prefix, prompts.get("query", ""))
        self.passage_prefix = _given(settings.passage_prefix, passage)
        self.fingerprint = _fingerprint(weights, self._pooling, self.passage_prefix)

        tokenizer = Tokenizer.from_file(str(folder / hub.TOKENIZER))
        window = min(stated(hub.WINDOW).get("model_max_length", WINDOW), WINDOW)
        tokenizer.padding, tokenizer.truncation = None, Truncation(max_length=window)
        self._tokenizer = tokenizer.compile()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
        self._inputs = [given.name for given in self._session.get_inputs()]
        outputs = [made.name for made in self._session.get_outputs()]
        self._output = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]

    def embed(self, text: str) -> Any:
        import numpy

        ids = numpy.array([self._tokenizer.encode(text).ids], numpy.int64)
        known = {
            "input_ids": ids,
            "attention_mask": numpy.ones_like(ids),
            "token_type_ids": numpy.zeros_like(ids),
            "position_ids": numpy.arange(ids.size, dtype=numpy.int64)[None],
        }
        [[states]] = self._session.run([self._output], {n: known[n] for n in self._inputs})
        if states.ndim == 1:
            return states
        return states.mean(0) if self._pooling == "mean" else states[-(self._pooling == "last")]


def _given(setting: str | None, otherwise: str) -> str:
    return otherwise if setting is None else setting


def _fingerprint(weights: Path, *recipe: str) -> str:
    with weights.open("rb") as file:
        head, size = file.read(SAMPLE), file.seek(0, os.SEEK_END)
        file.seek(max(size - SAMPLE, 0))
        return hashlib.sha256(head + file.read() + json.encode([size, *recipe])).hexdigest()[:16]
