"""The chat completions request format, shared by OpenAI, DashScope and local servers."""

from storyprobe_collectors.config.model import ModelConfig
from storyprobe_collectors.json_values import JsonObject, drop_unset_fields
from storyprobe_collectors.providers.base import Provider
from storyprobe_collectors.request import Request


class ChatProvider(Provider):
    @property
    def completions_url(self) -> str:
        return f"{self.endpoint.url}/chat/completions"

    def translate_settings(self, schema: JsonObject | None) -> JsonObject:
        return drop_unset_fields(
            model=self.model.model,
            **self.get_sampling_fields(),
            reasoning_effort=self.model.reasoning_effort,
            verbosity=self.model.verbosity,
            **self.get_limit_fields(),
            response_format=schema and self._build_response_format(schema),
        )

    def get_limit_fields(self) -> JsonObject:
        if self.model.service == "qwen":
            return _get_dashscope_limit_fields(self.model)
        return {"max_tokens": self.model.output_limit}

    def build_payload(self, request: Request) -> JsonObject:
        text_by_role = drop_unset_fields(system=request.arm.system_prompt, user=request.prompt)
        messages = [{"role": role, "content": text} for role, text in text_by_role.items()]
        return self.build_parameters(request.schema) | {"messages": messages}

    def build_batch_item(self, item_id: str, request: Request) -> JsonObject:
        body = self.build_payload(request)
        return {"custom_id": item_id, "method": "POST", "url": "/v1/chat/completions", "body": body}

    def _build_response_format(self, schema: JsonObject) -> JsonObject:
        if not self.model.capabilities.supports_schema:
            return {"type": "json_object"}
        json_schema = {"name": "answer", "strict": True, "schema": schema}
        return {"type": "json_schema", "json_schema": json_schema}


def _get_dashscope_limit_fields(model: ModelConfig) -> JsonObject:
    """Limit total output tokens to `output_limit`. DashScope's `max_tokens` excludes thinking."""
    token_limit = model.output_limit or 0
    if not model.may_think:
        return {"max_tokens": token_limit, "enable_thinking": False}
    budget_tokens = max(model.thinking_budget or 0, 0) or None
    flags = {"enable_thinking": True} if model.thinking_budget else {}
    if model.capabilities.supports_total_limit:
        return {"max_completion_tokens": token_limit, "thinking_budget": budget_tokens} | flags
    budget_tokens = budget_tokens or max(token_limit // 2, 1)
    return {"max_tokens": token_limit - budget_tokens, "thinking_budget": budget_tokens} | flags
