"""Prometheus metrics."""

from collections.abc import Iterator

import prometheus_client as prometheus
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from .tenants import Tenants

_BUCKETS = (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30)


class Metrics:
    def __init__(self) -> None:
        self._calls = prometheus.Counter(
            "browserd_calls", "Calls over TCP, by how they ended.", ["tenant", "rpc", "outcome"]
        )
        self._seconds = prometheus.Histogram(
            "browserd_call_seconds", "How long calls over TCP took.", ["rpc"], buckets=_BUCKETS
        )

    def serve(self, host: str, port: int) -> None:
        prometheus.start_http_server(port, host)

    def count(self, tenant: str, rpc: str, outcome: str, seconds: float | None = None) -> None:
        """Counts one finished call, and records its duration if that is given."""
        self._calls.labels(tenant, rpc, outcome).inc()
        if seconds is not None:
            self._seconds.labels(rpc).observe(seconds)

    def follow(self, tenants: Tenants) -> None:
        """Adds the gauges of each tenant's sessions, and of the calls that wait for a browser."""
        prometheus.REGISTRY.register(_Gauges(tenants))


class _Gauges(Collector):
    """Counts when the metrics are fetched, in the thread that serves them."""

    def __init__(self, tenants: Tenants) -> None:
        self._tenants = tenants

    def collect(self) -> Iterator[GaugeMetricFamily]:
        # A session is "live" with a running browser, and otherwise "asleep".
        sessions = GaugeMetricFamily(
            "browserd_sessions", "Sessions, by their state.", labels=["tenant", "state"]
        )
        for registry in self._tenants.all():
            live = sum(bool(session.process.running) for session in registry.sessions())
            sessions.add_metric([registry.tenant.name, "live"], live)
            sessions.add_metric([registry.tenant.name, "asleep"], len(registry.roster) - live)
        yield sessions
        waiting = self._tenants.capacity.waiting
        yield GaugeMetricFamily("browserd_waiting", "Calls that wait for a browser.", waiting)
