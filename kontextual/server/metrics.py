"""The server's status in Prometheus' text format."""

from collections.abc import Iterator, Mapping

from prometheus_client import Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from kontextual.model.diagnostic import valid
from kontextual.model.uri import to_path
from kontextual.server.site import Site

MEDIA_TYPE = "text/plain; version=0.0.4; charset=utf-8"


def metrics_of(site: Site) -> bytes:
    return generate_latest(_Figures(site))


class _Figures(Collector):
    def __init__(self, site: Site) -> None:
        self._site = site

    def collect(self) -> Iterator[Metric]:
        status, (flows, broken) = self._site.status(), self._site.flows()
        for name, meaning, value in (
            ("assets", "Current assets.", status.assets),
            ("stale_assets", "Assets whose file can no longer be read.", status.stale),
            ("queued_files", "Files that wait to be read.", status.queued_files),
            ("unfinished_jobs", "Jobs that are queued or running.", status.unfinished_jobs),
            ("held_deletions", "Missing files that wait for a decision.", status.held_deletions),
            ("feed_cursor", "The newest change.", status.cursor),
            ("index_lag", "Changes that the index has yet to take.", status.index.lag),
            ("service_faults", "Tasks that wait to be tried again.", len(status.service_faults)),
        ):
            yield GaugeMetricFamily(f"kontextual_{name}", meaning, value)
        roots, faults = {*status.sources, *status.watched}, status.source_faults
        up = {valid(to_path(root)): root not in faults for root in sorted(roots)}
        lags = {flow.name: flow.lag for flow in flows if flow.lag is not None}
        unresolved = {flow.name: len(flow.unresolved) for flow in flows} | dict.fromkeys(broken, 1)
        yield _by("files", "Files by their last outcome.", "outcome", status.files)
        yield _by("problems", "Failed and quarantined files and members.", "code", status.causes)
        yield _by("source_up", "1 if the source can be listed.", "source", up)
        yield _by("flow_lag", "What a flow has yet to deliver, in its own unit.", "flow", lags)
        yield _by("flow_unresolved", "A flow's faults that need attention.", "flow", unresolved)
        meaning = "Time that each extractor has taken."
        yield _by("extraction_seconds", meaning, "extractor", status.seconds, CounterMetricFamily)


def _by(
    name: str,
    meaning: str,
    label: str,
    values: Mapping[str, float],
    kind: type[GaugeMetricFamily | CounterMetricFamily] = GaugeMetricFamily,
) -> Metric:
    family = kind(f"kontextual_{name}", meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family
