"""Prometheus metrics."""

from collections.abc import Iterable

import prometheus_client as prometheus

from ..sessions.registry import Registry

_BUCKETS = (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30)


class Metrics:
    def __init__(self) -> None:
        self._calls = prometheus.Counter(
            "browserd_calls", "Calls over TCP, by how they ended.", ["tenant", "rpc", "outcome"]
        )
        self._seconds = prometheus.Histogram(
            "browserd_call_seconds", "How long calls over TCP took.", ["rpc"], buckets=_BUCKETS
        )
        self._sessions = prometheus.Gauge(
            "browserd_sessions", "Sessions, with a browser or without.", ["tenant", "state"]
        )
        self._waiting = prometheus.Gauge("browserd_waiting", "Calls that wait for a browser.")

    def serve(self, host: str, port: int) -> None:
        prometheus.start_http_server(port, host)

    def count(self, tenant: str, rpc: str, outcome: str, seconds: float | None = None) -> None:
        self._calls.labels(tenant, rpc, outcome).inc()
        if seconds is not None:
            self._seconds.labels(rpc).observe(seconds)

    def measure(self, registries: Iterable[Registry], waiting: int) -> None:
        self._waiting.set(waiting)
        for registry in registries:
            live = sum(bool(session.process.running) for session in registry.sessions())
            self._sessions.labels(registry.tenant.name, "live").set(live)
            self._sessions.labels(registry.tenant.name, "asleep").set(len(registry.names()) - live)
