"""The built-in embedders. Their libraries load when a model is first used."""

from kontextual import hookimpl
from kontextual_plugins.embedders.endpoint import Endpoint
from kontextual_plugins.embedders.onnx import Onnx


@hookimpl
def kontextual_embedders() -> list[Onnx | Endpoint]:
    return [Onnx(), Endpoint()]
