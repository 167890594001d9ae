"""A chat model's tokenizer and weights, loaded without running the repository's code."""

from functools import partial
from pathlib import Path
from weakref import WeakValueDictionary

import llguidance.hf
import torch
import transformers
from jinja2 import TemplateError

from storyprobe_collectors.config.model import DirectoryModelConfig, ModelConfig
from storyprobe_collectors.errors import UserError
from storyprobe_collectors.identity import hash_content
from storyprobe_collectors.json_values import JsonObject
from storyprobe_collectors.providers.local.batching import BatchScheduler
from storyprobe_collectors.providers.local.completion import Completion, Sampler
from storyprobe_collectors.providers.local.constrained_decoder import ConstrainedDecoder
from storyprobe_collectors.providers.local.hub import hash_file, resolve_directory
from storyprobe_collectors.request import Request

# Excludes Python files and pickled weights, which can execute code.
FILE_PATTERNS = ["*.json", "*.safetensors", "*.jinja", "*.txt", "*.model"]
_LOADED_MODELS: WeakValueDictionary[tuple[Path, str], ChatModel] = WeakValueDictionary()


def load_chat_model(model: ModelConfig, revision: str | None) -> ChatModel:
    """Load a model, or return the cached instance with the same directory and revision."""
    directory = resolve_directory(model, str(model.model), FILE_PATTERNS, revision)
    revision = directory.name[:12]
    if isinstance(model, DirectoryModelConfig):
        paths = sorted(path for pattern in FILE_PATTERNS for path in directory.glob(pattern))
        revision = hash_content(*map(hash_file, paths))[:12]
    try:
        chat_model = _LOADED_MODELS.get((directory, revision)) or ChatModel(directory, revision)
    except Exception as error:  # The libraries have no common exception class.
        raise UserError(f"Cannot load chat model {model.model!r}: {error}") from None
    return _LOADED_MODELS.setdefault((directory, revision), chat_model)


class ChatModel:
    def __init__(self, directory: Path, revision: str) -> None:
        self.revision = revision
        transformers.logging.disable_progress_bar()
        tokenizer = transformers.AutoTokenizer.from_pretrained(directory, trust_remote_code=False)
        if not tokenizer.chat_template:
            raise ValueError("the tokenizer has no chat_template. Use an instruct or chat model.")
        self.tokenizer = tokenizer
        device = torch.accelerator.current_accelerator(check_available=True)
        # A CPU without these instructions emulates 16-bit arithmetic, which is many times slower.
        supports_16_bit = device or torch.cpu.get_capabilities().get("avx512_bf16")
        self.network, loading_info = transformers.AutoModelForCausalLM.from_pretrained(
            directory,
            trust_remote_code=False,
            use_safetensors=True,
            dtype="auto" if supports_16_bit else torch.float32,
            output_loading_info=True,
        )
        if loading_info["missing_keys"]:
            raise ValueError(f"the checkpoint has no weight {min(loading_info['missing_keys'])}.")
        config = self.network.to(device or "cpu").config.get_text_config()
        default_length = min(tokenizer.model_max_length, 2**17)
        self._context_length = getattr(config, "max_position_embeddings", None) or default_length
        eos = self.network.generation_config.eos_token_id
        self._stop_tokens = {tokenizer.eos_token_id, *(eos if isinstance(eos, list) else [eos])}
        # Discard the repository's sampling defaults, such as repetition_penalty.
        self.network.generation_config = transformers.GenerationConfig()
        vocabulary_size = max(config.vocab_size, len(tokenizer))
        self._grammar_tokenizer = llguidance.hf.from_tokenizer(tokenizer, n_vocab=vocabulary_size)
        self.scheduler = BatchScheduler(self.network)

    def create_completion(self, request: Request, parameters: JsonObject, seed: int) -> Completion:
        prompt_tokens = self._encode_prompt(request)
        available_tokens = self._context_length - len(prompt_tokens)
        if available_tokens <= 0:
            raise UserError(
                f"The prompt has {len(prompt_tokens):,} tokens, but the model's context length is"
                f" {self._context_length:,}."
            )
        max_tokens = min(available_tokens, parameters.get("max_tokens", available_tokens))
        decoder = None
        if request.schema:
            decoder = ConstrainedDecoder(
                self._grammar_tokenizer, request.schema, max_tokens, parameters["text_tokens"]
            )
        sampler = Sampler(parameters["temperature"], parameters["top_p"], seed)
        return Completion(prompt_tokens, max_tokens, self._stop_tokens, sampler, decoder)

    def decode_output(self, completion: Completion) -> str:
        """Decode the output with its special tokens, which SQL uses to delimit reasoning."""
        tokens = completion.output_tokens
        return str(self.tokenizer.decode(tokens, clean_up_tokenization_spaces=False))

    def _encode_prompt(self, request: Request) -> list[int]:
        # A grammar applies from the first token, so it allows no reasoning block.
        options = {"enable_thinking": False} if request.schema else {}
        encode = partial(self.tokenizer.apply_chat_template, add_generation_prompt=True, **options)
        text_by_role = {"system": request.arm.system_prompt, "user": request.prompt}
        messages = [{"role": role, "content": text} for role, text in text_by_role.items() if text]
        try:
            return list(encode(messages).input_ids)
        except TemplateError:  # Some templates reject the system role.
            content = "\n\n".join(text_by_role.values()).strip()
            return list(encode([{"role": "user", "content": content}]).input_ids)
