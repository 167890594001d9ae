from dataclasses import dataclass, field

import pytest

from storyprobe.pipeline.validity_monitor import ParsedResponse, ValidityMonitor
from storyprobe_collectors.execution import retry
from tests.servers import Server


@pytest.fixture
def server():
    with Server() as running_server:
        yield running_server


@pytest.fixture(autouse=True)
def shorten_backoff(monkeypatch):
    monkeypatch.setattr(retry, "INITIAL_BACKOFF_SECONDS", 0.002)
    monkeypatch.setattr(retry, "MAX_BACKOFF_SECONDS", 0.05)


@dataclass
class StubParser:
    # The `request_ids` argument of each call.
    calls: list = field(default_factory=list)
    text: str = "Prose."

    def get_status(self, request_id):
        return "valid"

    def parse_responses(self, request_ids):
        self.calls.append(request_ids)
        return [
            ParsedResponse(request_id, self.get_status(request_id), None, self.text)
            for request_id in request_ids
        ]


@pytest.fixture
def stub_parser(monkeypatch):
    """Replace only the dbt build of a validity check. A test may override `get_status`."""
    parser = StubParser()
    monkeypatch.setattr(ValidityMonitor, "parse_responses", parser.parse_responses)
    return parser
