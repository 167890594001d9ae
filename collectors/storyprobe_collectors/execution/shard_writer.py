"""Writes unsent requests as files in OpenAI's batch format, for machines without a server."""

import json
import re
from itertools import count, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from storyprobe_collectors.errors import UserError
from storyprobe_collectors.providers.base import Response
from storyprobe_collectors.providers.chat import ChatProvider
from storyprobe_collectors.providers.endpoint import Endpoint
from storyprobe_collectors.request import Plan, Request
from storyprobe_collectors.storage.backlog import Backlog

SHARDING_RULE = (
    'Shards are for free models with provider = "openai-compatible", because a budget cannot be'
    " enforced on another machine."
)


class ShardProvider(ChatProvider):
    """Serializes chat requests for shard files. `send` is unsupported."""

    async def send(self, request: Request, response_index: int) -> Response:
        raise TypeError(f"ShardProvider cannot send request {request.id}. Use write_shards")


def create_shard_providers(plan: Plan) -> dict[str, ShardProvider]:
    models = [m for m in plan.models if m.provider == "openai-compatible" and not m.is_paid]
    if not models:
        raise UserError(f"Study {plan.study.name!r} has no model to shard. {SHARDING_RULE}")
    return {model.name: ShardProvider(model, Endpoint()) for model in models}


def write_shards(
    backlog: Backlog, provider: ShardProvider, parent_directory: Path, shard_size: int
) -> tuple[Path, int]:
    """Write files named INDEX.jsonl, and return the output directory and the file count.

    The directory is always new, because running jobs may be reading earlier shards.
    """
    jobs = backlog.iterate_jobs(provider.model.name)
    requests = (backlog.plan.build_request(job.arm, job.unit) for job in jobs)
    lines = (json.dumps(provider.build_batch_item(r.id, r)) + "\n" for r in requests)
    name_prefix = re.sub(r"[^\w.]+", "-", provider.model.name)[:50].strip(".-") or "model"
    parent_directory.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=parent_directory) as temp_directory:
        staging_directory = Path(temp_directory, "shards")
        staging_directory.mkdir()
        file_count = 0
        for first_line in lines:
            with (staging_directory / f"{file_count}.jsonl").open("w", encoding="utf-8") as file:
                file.write(first_line)
                file.writelines(islice(lines, shard_size - 1))
            file_count += 1
        output_paths = (parent_directory / f"{name_prefix}-{number}" for number in count(1))
        return staging_directory.rename(next(p for p in output_paths if not p.exists())), file_count
