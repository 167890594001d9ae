"""Small study files, collector subprocesses, and queries on `raw`."""

import subprocess
import sys
import time

from storyprobe_collectors.config.model import ModelConfig
from storyprobe_collectors.providers.chat import ChatProvider
from storyprobe_collectors.providers.endpoint import Endpoint
from tests.servers import MODELS

BATCH_PROVIDERS = ["openai", "anthropic", "google"]
HOSTED_PROVIDERS = [*BATCH_PROVIDERS, "qwen"]
# Every supported (provider, batch) pair.
PROVIDER_MODES = [(name, False) for name in MODELS] + [(name, True) for name in BATCH_PROVIDERS]
PRICE = {"input": 1, "output": 10}
WAIT_TIMEOUT_SECONDS = 120


class OfflineProvider(ChatProvider):
    """Builds parameters and classifies responses, but cannot send."""

    send = None

    def __init__(self, envelope="openai", **model_keys):
        super().__init__(ModelConfig(**{"name": "m", "model": "m"} | model_keys), Endpoint())
        self.envelope = envelope


def write_study(workspace, *model_tables, replications=2, name="s", budget_usd=None):
    """Write a study with four requests per replication and model, and return its path."""
    header = f'conditions = ["1-2"]\ninstructions = ["basic"]\nreplications = {replications}\n'
    if budget_usd is not None:
        header += f"budget_usd = {budget_usd}\n"
    return workspace.write(f"{name}.toml", header + "".join(model_tables))


def format_paid_model_table(server, **model_keys):
    return server.format_model_table(**{"price": PRICE, "max_output_tokens": 2000} | model_keys)


def start_process(workspace, *args):
    return subprocess.Popen(
        [sys.executable, "-m", "storyprobe", *map(str, args)],
        cwd=workspace.directory,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def wait_until(condition):
    deadline = time.monotonic() + WAIT_TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline, f"condition is false after {WAIT_TIMEOUT_SECONDS} s"
        time.sleep(0.01)


def get_response_histogram(workspace):
    """Return the number of attempted requests by response count."""
    query = """select response_count, count(*) from (
        select count(*) filter (failure is null) as response_count
        from raw.attempts group by request_id
    ) group by response_count"""
    return dict(workspace.sql(query))


def count_failures(workspace):
    query = "select failure, count(*) from raw.attempts where failure is not null group by 1"
    return dict(workspace.sql(query))


def sum_charged_usd(workspace):
    [(total_usd,)] = workspace.sql("select sum(charged_usd) from raw.attempts")
    return total_usd
