"""Compares the transformers provider with a plain batched `generate`, excluding model loading.

The baseline runs all prompts as one padded batch. It samples without a schema, for as many steps
as the provider's longest output.
"""

import asyncio
import json
import time
from dataclasses import replace
from pathlib import Path

from storyprobe.pipeline.studies import load_plan
from storyprobe_collectors.providers.local.batching import EXECUTOR
from storyprobe_collectors.providers.local.chat import TransformersProvider
from storyprobe_collectors.request import Request

STUDY = """conditions = ["1-2"]
[[models]]
name = "benchmark"
provider = "transformers"
model = "HuggingFaceTB/SmolLM2-135M-Instruct"
structured = true
max_output_tokens = 100
"""


def run_benchmark(directory: Path, request_count: int = 8) -> dict[str, tuple[float, float]]:
    """Return the wall seconds of the baseline and of the provider, for each workload."""
    (directory / "bench.toml").write_text(STUDY)
    plan = load_plan(directory / "bench.toml")
    provider = TransformersProvider(plan.study.models[0], plan.study.seed)
    selections = [plan.build_request(plan.arms[i % 4], str(i + 1)) for i in range(request_count)]
    stories = [
        replace(request, schema=None, prompt=f"Write a long story. {constraint.text}")
        for request, constraint in zip(selections, plan.design.library.constraints, strict=False)
    ]
    timings = {}
    for workload, requests in {"selection": selections, "stories": stories}.items():
        start = time.perf_counter()
        step_count = max(asyncio.run(_send_requests(provider, requests)))
        provider_seconds = time.perf_counter() - start
        start = time.perf_counter()
        EXECUTOR.submit(_generate_baseline, provider, requests, step_count).result()
        timings[workload] = (time.perf_counter() - start, provider_seconds)
    return timings


async def _send_requests(provider: TransformersProvider, requests: list[Request]) -> list[int]:
    """Return the output token count of each request."""
    responses = await asyncio.gather(*(provider.send(request, 0) for request in requests))
    return [json.loads(response.body)["usage"]["completion_tokens"] for response in responses]


def _generate_baseline(
    provider: TransformersProvider, requests: list[Request], step_count: int
) -> None:
    conversations = [
        [
            {"role": "system", "content": request.arm.system_prompt},
            {"role": "user", "content": request.prompt},
        ]
        for request in requests
    ]
    network = provider.chat_model.network
    inputs = provider.chat_model.tokenizer.apply_chat_template(
        conversations,
        add_generation_prompt=True,
        padding=True,
        return_tensors="pt",
        tokenizer_kwargs={"padding_side": "left"},
    )
    network.generate(
        **inputs.to(network.device), do_sample=True, top_k=0, max_new_tokens=step_count
    )
