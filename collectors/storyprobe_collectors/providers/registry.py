"""Creates a model's provider. An SDK is imported only if a study uses it."""

from storyprobe_collectors.config.model import ModelConfig
from storyprobe_collectors.providers.base import Provider
from storyprobe_collectors.providers.endpoint import resolve_endpoint
from storyprobe_collectors.providers.simulated import SimulatedProvider
from storyprobe_collectors.request import Plan


def create_provider(model: ModelConfig, plan: Plan) -> Provider:
    match model.provider:
        case "simulated":
            return SimulatedProvider(model, plan)
        case "embedding":
            from .local.embedding import EmbeddingProvider

            return EmbeddingProvider(model)
        case "transformers":
            from .local.chat import TransformersProvider

            return TransformersProvider(model, plan.study.seed)
        case "openai":
            from .openai import OpenAIProvider

            return OpenAIProvider(model, resolve_endpoint(model))
        case "anthropic":
            from .anthropic import AnthropicProvider

            return AnthropicProvider(model, resolve_endpoint(model))
        case "google":
            from .google import GoogleProvider

            return GoogleProvider(model, resolve_endpoint(model))
        case "qwen":
            from .qwen import QwenProvider

            return QwenProvider(model, resolve_endpoint(model))
        case "openai-compatible":
            from .openai_compatible import OpenAICompatibleProvider

            return OpenAICompatibleProvider(model, resolve_endpoint(model))
