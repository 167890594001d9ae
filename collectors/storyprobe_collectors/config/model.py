"""One [[models]] table."""

import re
from pathlib import Path
from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, ValidationInfo, field_validator, model_validator

from storyprobe_collectors.config.base import StrictConfigModel
from storyprobe_collectors.config.capabilities import SAMPLING_KEYS, Capabilities, get_capabilities
from storyprobe_collectors.config.extra_body import check_extra_body
from storyprobe_collectors.config.hosts import PROVIDER_HOSTS, is_loopback_url, validate_url
from storyprobe_collectors.json_values import JsonObject

type RemoteProviderName = Literal["openai", "anthropic", "google", "qwen", "openai-compatible"]
type InProcessProviderName = Literal["simulated", "embedding", "transformers"]

REMOTE_PROVIDERS = (*PROVIDER_HOSTS, "openai-compatible")
# A key that the provider would ignore is rejected, so that no study records an unused setting.
PROVIDERS_BY_KEY = {
    "base_url": REMOTE_PROVIDERS,
    "api_key_env": REMOTE_PROVIDERS,
    "price": REMOTE_PROVIDERS,
    "batch": ("openai", "anthropic", "google"),
    "verbosity": ("openai", "openai-compatible", "simulated"),
    "reasoning_effort": ("openai", "anthropic", "google", "openai-compatible", "simulated"),
    "thinking_budget": ("anthropic", "google", "qwen"),
    "extra_body": (*REMOTE_PROVIDERS, "transformers", "embedding"),
}
# Keys that do not alter a request, and so are not part of an arm id.
UNHASHED_KEYS = {"name", "label", "role", "served_as", "price"}
UNHASHED_KEYS |= {"base_url", "api_key_env", "concurrency", "timeout_seconds", "batch"}


class Price(StrictConfigModel):
    """US dollars per million tokens, for direct requests."""

    input: float = Field(ge=0)
    """Input tokens."""
    output: float = Field(ge=0)
    """Output tokens, including reasoning."""
    cached_input: float | None = Field(default=None, ge=0)
    """Input tokens read from the provider's cache. Defaults to `input`."""
    cache_write: float | None = Field(default=None, ge=0)
    """Input tokens written to the provider's cache."""


class ModelConfig(StrictConfigModel):
    name: str = Field(min_length=1, max_length=200)
    """The model's name in the warehouse. Responses are stored under this name."""
    label: str | None = Field(default=None, min_length=1, max_length=200)
    """The model's name in reports."""
    provider: Literal[RemoteProviderName, InProcessProviderName] = "simulated"
    """The provider that serves the requests."""
    model: str | None = Field(default=None, min_length=1)
    """The provider's model id, a Hugging Face repository, or a directory of weights."""
    base_url: str | None = None
    """The server's URL. Required for `openai-compatible`."""
    api_key_env: str | None = None
    """The environment variable that contains the API key, if not the provider's standard one."""
    concurrency: int = Field(default=8, ge=1, le=1024)
    """The maximum number of requests in flight."""
    timeout_seconds: float = Field(default=1200, gt=0, le=86_400)
    """The timeout of one attempt."""
    batch: bool = False
    """Use the provider's batch API, at half price."""
    price: Price | None = None
    """Overrides the listed price."""
    served_as: list[str] = Field(default_factory=list)
    """Other names that the provider may report for this model."""
    role: str | None = None
    """The model's role, in a task that has several."""
    structured: bool | None = None
    """Request structured output that follows a JSON schema. The default depends on the task."""
    temperature: float | None = Field(default=None, ge=0, le=2)
    """The sampling temperature."""
    top_p: float | None = Field(default=None, gt=0, le=1)
    """The nucleus sampling threshold."""
    reasoning_effort: str | None = None
    """The provider's reasoning effort or thinking level."""
    thinking_budget: int | None = Field(default=None, ge=-1)
    """Thinking tokens: 0 disables thinking, and -1 lets the model decide."""
    verbosity: str | None = None
    """OpenAI's `verbosity`."""
    max_output_tokens: int | None = Field(default=None, ge=1, le=10_000_000)
    """The output limit, including reasoning."""
    extra_body: JsonObject | None = None
    """Additional request fields, named as in the provider's HTTP API."""

    @property
    def service(self) -> str:
        """The provider name. For `openai-compatible`, the host name, or "qwen" for DashScope."""
        if self.provider != "openai-compatible":
            return self.provider
        url = self.base_url or ""
        return "qwen" if PROVIDER_HOSTS["qwen"].matches_url(url) else urlsplit(url).hostname or ""

    @property
    def capabilities(self) -> Capabilities:
        return get_capabilities(self.service, self.model or "")

    @property
    def may_think(self) -> bool:
        if self.capabilities.thinking == "always":
            return True
        if self.thinking_budget is None:
            return self.capabilities.thinking == "default"
        return self.thinking_budget != 0

    @property
    def is_loopback(self) -> bool:
        return is_loopback_url(self.base_url or "")

    @property
    def is_in_process(self) -> bool:
        return self.provider not in REMOTE_PROVIDERS

    @property
    def is_paid(self) -> bool:
        if self.price:
            return self.price.input + self.price.output > 0
        return not (self.is_in_process or self.is_loopback)

    @property
    def supports_sampling(self) -> bool:
        is_reasoning = self.provider == "openai" and self.reasoning_effort not in (None, "none")
        return not (is_reasoning or self.provider == "anthropic")

    @property
    def output_limit(self) -> int | None:
        """Every model that can be billed has a limit, so that each request has a maximum cost."""
        if self.max_output_tokens:
            return self.max_output_tokens
        if self.provider in PROVIDER_HOSTS and (self.provider != "qwen" or self.may_think):
            return 16_000 + max(self.thinking_budget or 0, 0)
        return 8_192 if self.service == "qwen" or self.is_paid else None

    def get_settings(self) -> JsonObject:
        """Return the non-null settings that alter a request, which are hashed into arm ids."""
        settings = self.model_dump(exclude=UNHASHED_KEYS, exclude_none=True)
        # A local server may change its port, but a different host may serve a different model.
        if self.base_url and not self.is_loopback:
            settings["host"] = urlsplit(self.base_url).hostname
        return settings

    @field_validator("base_url")
    @classmethod
    def _check_base_url(cls, url: str | None) -> str | None:
        return url if url is None else validate_url(url)

    @field_validator("api_key_env")
    @classmethod
    def _check_key_variable(cls, name: str | None) -> str | None:
        is_identifier = name is None or re.fullmatch(r"[A-Z_][A-Z0-9_]*|[a-z_]+", name)
        if not is_identifier or re.search(r"[^_]{20}", name or ""):
            raise ValueError("must be an environment variable name such as MY_KEY, not an API key")
        return name

    @field_validator("price")
    @classmethod
    def _add_cache_write_price(cls, price: Price | None, info: ValidationInfo) -> Price | None:
        capabilities = get_capabilities(info.data.get("provider", ""), info.data.get("model") or "")
        write_factor = capabilities.cache_write_factor
        if price and write_factor and price.cache_write is None:
            return price.model_copy(update={"cache_write": write_factor * price.input})
        return price

    @field_validator("extra_body")
    @classmethod
    def _drop_empty_extra_body(cls, fields: JsonObject | None) -> JsonObject | None:
        return fields or None

    @model_validator(mode="after")
    def _check_provider_keys(self) -> Self:
        if self.model and "provider" not in self.model_fields_set:
            raise ValueError(f"`model` = {self.model!r} requires an explicit `provider`")
        for key, providers in PROVIDERS_BY_KEY.items():
            value = getattr(self, key)
            if value is not None and value is not False and self.provider not in providers:
                raise ValueError(f"`{key}` requires a provider in {providers}, got {self.provider}")
        if not self.is_in_process and not self.model:
            raise ValueError(f"`model` is missing: expected a model id of {self.provider}")
        if self.provider == "openai-compatible" and not self.base_url:
            raise ValueError("`base_url` is missing: the server's URL, usually ending in /v1")
        if not self.supports_sampling and {self.temperature, self.top_p} - {None, 1}:
            raise ValueError(
                f"`temperature` and `top_p` must be 1 or unset for {self.model!r},"
                f" got {self.temperature} and {self.top_p}"
            )
        return self

    @model_validator(mode="after")
    def _check_extra_body_and_limit(self) -> Self:
        fields = self.extra_body or {}
        effort_keys = ("reasoning_effort", "thinking_budget", "verbosity")
        supported_keys = [key for key in effort_keys if self.provider in PROVIDERS_BY_KEY[key]]
        check_extra_body(fields, [*SAMPLING_KEYS, *supported_keys], self.price is not None)
        if self.service != "qwen":
            return self
        if keys := sorted({"enable_thinking", "thinking_budget"} & fields.keys()):
            raise ValueError(f"`extra_body` sets {keys}. Use `thinking_budget` with provider qwen")
        output_limit = self.output_limit or 0
        if self.may_think and max(self.thinking_budget or 0, 1) >= output_limit:
            raise ValueError(
                f"`thinking_budget` ({self.thinking_budget}) must be less than"
                f" `max_output_tokens` ({output_limit})"
            )
        return self

    @model_validator(mode="after")
    def _check_key_destination(self) -> Self:
        """An untrusted study file must not send a provider's API key to another host."""
        url = self.base_url or ""
        for provider, host in PROVIDER_HOSTS.items():
            is_same_provider = provider == self.provider
            uses_default_key = is_same_provider and not self.api_key_env
            uses_key = uses_default_key or self.api_key_env in host.key_variables
            is_official_url = urlsplit(url).scheme == "https" and host.matches_url(url)
            is_allowed = is_official_url or (is_same_provider and (self.is_loopback or not url))
            if uses_key and not is_allowed:
                raise ValueError(
                    f"{host.key_variables[0]} is sent only to the official {provider} host. Set"
                    " `api_key_env` to a different variable that contains this server's API key"
                )
        return self


class DirectoryModelConfig(ModelConfig):
    """A model whose weights are in a local directory. The path is private and never stored."""

    directory: Path = Field(exclude=True)


class ImportedModelConfig(ModelConfig):
    """The source of imported responses. A study file cannot declare one."""

    provider: Literal["imported"]  # type: ignore[assignment]
