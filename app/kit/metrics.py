"""What a server counts. No label ever holds an id, so their number is fixed."""

import os

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.multiprocess import MultiProcessCollector

SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
"""With this variable set, the library keeps every process's counts in files there."""

_LATENESS_BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60)
_MODEL_BUCKETS = (0.1, 0.25, 0.5, 1, 2, 4, 8, 15, 30, 60, 180)


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.lateness = Histogram(
            "offhours_bubble_lateness_seconds",
            "From a bubble's due_at to its commit.",
            buckets=_LATENESS_BUCKETS,
            registry=registry,
        )
        self.turns = Counter("offhours_turns", "Turns ended.", ["outcome"], registry=registry)
        self.model_seconds = Histogram(
            "offhours_model_seconds",
            "Chat model calls, with their wait for a slot and any repair.",
            ["shape", "outcome"],
            buckets=_MODEL_BUCKETS,
            registry=registry,
        )
        self.tokens = Counter(
            "offhours_model_tokens", "Tokens used.", ["shape", "part"], registry=registry
        )
        self.model_errors = Counter(
            "offhours_model_errors", "Chat model calls that failed.", ["cause"], registry=registry
        )
        self.queue_depth = Gauge(
            "offhours_queue_depth",
            "Jobs and alarms that wait.",
            ["job", "state"],
            multiprocess_mode="mostrecent",
            registry=registry,
        )
        self.webhook_attempts = Counter(
            "offhours_webhook_attempts", "Requests to receivers.", ["outcome"], registry=registry
        )
        self.streams = Gauge(
            "offhours_open_streams",
            "SSE streams open.",
            multiprocess_mode="livesum",
            registry=registry,
        )

    def render(self) -> bytes:
        if SHARED_FOLDER not in os.environ:
            return generate_latest(self.registry)
        MultiProcessCollector(whole := CollectorRegistry())  # type: ignore[no-untyped-call]
        return generate_latest(whole)
