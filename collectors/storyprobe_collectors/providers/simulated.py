"""Wraps a plan's simulated text in a chat completion body."""

import asyncio
import json

from storyprobe_collectors.config.model import ModelConfig
from storyprobe_collectors.providers.base import Provider, Response
from storyprobe_collectors.providers.endpoint import Endpoint
from storyprobe_collectors.request import Plan, Request


class SimulatedProvider(Provider):
    fixed_concurrency = 1

    def __init__(self, model: ModelConfig, plan: Plan) -> None:
        super().__init__(model, Endpoint())
        self._plan = plan

    async def send(self, request: Request, response_index: int) -> Response:
        await asyncio.sleep(0)  # Yield to other models and to the signal handler.
        text, is_complete = self._plan.simulate_response(request, response_index)
        message = {"role": "assistant", "content": text}
        choice = {"index": 0, "message": message}
        choice["finish_reason"] = "stop" if is_complete else "length"
        prompt = f"{request.arm.system_prompt} {request.prompt}"
        prompt_tokens = max(len(prompt) // 4, prompt.count(" ") + prompt.count("\n"))
        usage = {"prompt_tokens": prompt_tokens, "completion_tokens": len(text) // 4}
        served_model = "simulated-" + self.model.name.removeprefix("simulated-")
        body = {"object": "chat.completion", "model": served_model, "choices": [choice]}
        return Response(200, json.dumps(body | {"usage": usage}))
