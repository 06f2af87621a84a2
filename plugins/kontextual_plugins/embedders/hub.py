"""Fetch a model from the Hugging Face hub into its usual cache, unless it is there."""

import os
from pathlib import Path

from kontextual import AdapterUnavailableError

TOKENIZER = "tokenizer.json"
# In order of preference. The first is a quarter of the size, and about twice as quick.
WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
POOLING = "1_Pooling/config.json"
PROMPTS = "config_sentence_transformers.json"
WINDOW = "tokenizer_config.json"
_ABSENT = (403, 404)  # A mirror may answer with either for a file that it does not carry.


def fetch(model: str) -> Path:
    """The folder that holds it."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import (
        constants,
        get_hf_file_metadata,
        hf_hub_download,
        hf_hub_url,
        try_to_load_from_cache,
    )

    try:
        for name in WEIGHTS:
            path = try_to_load_from_cache(model, name)
            if isinstance(path, str) and Path(path.removesuffix(name), TOKENIZER).exists():
                return Path(path.removesuffix(name))
        # With no network this fails at once, where a download would try for half a minute.
        get_hf_file_metadata(hf_hub_url(model, TOKENIZER), timeout=constants.HF_HUB_ETAG_TIMEOUT)
        folder = Path(hf_hub_download(model, TOKENIZER)).parent
    except Exception as error:  # The hub's errors are of many kinds, and run to many lines.
        raise _unavailable(model, _first_line(error)) from error

    def got(name: str) -> bool:
        """False if the model has no such file. A failed download must not pass for that."""
        try:
            return bool(hf_hub_download(model, name, revision=folder.name))
        except Exception as error:
            answers = (getattr(each, "response", None) for each in (error, error.__cause__))
            if any(getattr(answer, "status_code", None) in _ABSENT for answer in answers):
                return False
            raise _unavailable(model, _first_line(error)) from error

    for name in (POOLING, PROMPTS, WINDOW):
        got(name)
    # The weights come last, since they mark the download as whole.
    if not any(got(f"{name}_data") | got(name) for name in WEIGHTS):
        raise _unavailable(model, f"None of {', '.join(WEIGHTS)} could be had.")
    return folder


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]


def _unavailable(model: str, cause: str) -> AdapterUnavailableError:
    return AdapterUnavailableError(
        "embedder.unavailable",
        f"The model {model} is no folder, and could not be downloaded from the Hugging Face hub. "
        f"{cause}",
        "Check its name and the network. Or fetch its tokenizer.json and .onnx file elsewhere, "
        "and name their folder with `kontextual index --model`.",
    )
