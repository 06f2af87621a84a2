"""usearch, imported so that libraries which load after it do not crash."""

from kontextual import system

# usearch brings its own copy of the C++ runtime. If that comes first, it is mixed up with the
# system's, and the process dies on importing onnxruntime.
system.load_cpp_runtime()

from usearch.compiled import MetricKind  # noqa: E402
from usearch.index import Index, search  # noqa: E402

__all__ = ["Index", "MetricKind", "search"]
