"""The services that letscode knows by name."""

from msgspec import Struct
from msgspec.structs import replace

from letscode.core.model import RequestDefaults


class Service(Struct, frozen=True, kw_only=True):
    """A server of models, and how to reach it.

    `families` are the beginnings of model names that only this service has.
    `default_model` also stands for its later versions, once the service lists one.
    A `recalled` service is known only from a saved session.
    """

    name: str
    title: str = ""
    base_url: str
    api: str = "chat"
    key_variables: tuple[str, ...] = ()
    needs_key: bool = False
    key_prefix: str | tuple[str, ...] = ()
    url_variable: str = ""
    default_model: str = ""
    families: tuple[str, ...] = ()
    recalled: bool = False
    defaults: RequestDefaults = RequestDefaults()

    def has_prefix_of(self, key: str) -> bool:
        """Whether `key` starts as this service's keys do."""
        return key.startswith(self.key_prefix)

    def at(self, base_url: str) -> "Service":
        """Move it to another URL. A stand-in for OpenAI seldom speaks the Responses format."""
        if base_url == self.base_url:
            return self
        api = "chat" if self.api == "responses" and self.needs_key else self.api
        return replace(self, base_url=base_url, api=api, needs_key=False, url_variable="")


# The order is that of preference when several keys are set.
_PRESETS = (
    Service(
        name="anthropic",
        title="Anthropic",
        base_url="https://api.anthropic.com/v1",
        api="anthropic",
        key_variables=("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
        key_prefix="sk-ant-",
        url_variable="ANTHROPIC_BASE_URL",
        default_model="claude-sonnet-5-6",
        families=("claude-",),
    ),
    Service(
        name="openai",
        title="OpenAI",
        base_url="https://api.openai.com/v1",
        api="responses",
        key_variables=("OPENAI_API_KEY",),
        key_prefix=("sk-proj-", "sk-svcacct-"),
        default_model="gpt-6.2-sol",
        families=("gpt-3", "gpt-4", "gpt-5", "gpt-6", "gpt-7", "gpt-8", "gpt-9", "o1", "o3", "o4"),
    ),
    Service(
        name="openrouter",
        title="OpenRouter",
        base_url="https://openrouter.ai/api/v1",
        key_variables=("OPENROUTER_API_KEY",),
        key_prefix="sk-or-",
        default_model="anthropic/claude-sonnet-5.6",
    ),
    Service(
        name="gemini",
        title="Google Gemini",
        base_url="https://generativelanguage.googleapis.com/v1beta/openai",
        key_variables=("GEMINI_API_KEY", "GOOGLE_API_KEY"),
        key_prefix=("AIza", "AQ."),
        default_model="gemini-4-hydrogen",
        families=("gemini-",),
    ),
    Service(
        name="deepseek",
        title="DeepSeek",
        base_url="https://api.deepseek.com",
        key_variables=("DEEPSEEK_API_KEY",),
        default_model="deepseek-v4-pro",
        families=("deepseek-",),
    ),
    Service(
        name="mistral",
        title="Mistral",
        base_url="https://api.mistral.ai/v1",
        key_variables=("MISTRAL_API_KEY",),
        default_model="mistral-medium-3-5",
        families=("mistral-", "devstral-", "codestral-", "magistral-"),
    ),
    Service(
        name="groq",
        title="Groq",
        base_url="https://api.groq.com/openai/v1",
        key_variables=("GROQ_API_KEY",),
        key_prefix="gsk_",
        default_model="openai/gpt-oss-120b",
    ),
    Service(
        name="fireworks",
        title="Fireworks",
        base_url="https://api.fireworks.ai/inference/v1",
        key_variables=("FIREWORKS_API_KEY",),
        key_prefix="fw_",
        default_model="accounts/fireworks/models/kimi-k3p1-pro",
        families=("accounts/",),
    ),
    Service(
        name="moonshot",
        title="Moonshot (Kimi)",
        base_url="https://api.moonshot.ai/v1",
        key_variables=("MOONSHOT_API_KEY",),
        default_model="kimi-k3.1-pro",
        families=("kimi-",),
    ),
    Service(
        name="zai",
        title="Z.ai (GLM)",
        base_url="https://api.z.ai/api/paas/v4",
        key_variables=("ZAI_API_KEY",),
        default_model="glm-5.4",
        families=("glm-",),
    ),
    Service(
        name="ollama",
        title="Ollama",
        base_url="http://127.0.0.1:11434",
        api="ollama",
        key_variables=("OLLAMA_API_KEY",),
        url_variable="OLLAMA_HOST",
    ),
    Service(
        name="llamacpp",
        title="llama.cpp",
        base_url="http://127.0.0.1:8080/v1",
        key_variables=("LLAMA_API_KEY",),
    ),
    Service(
        name="lmstudio",
        title="LM Studio",
        base_url="http://127.0.0.1:1234/v1",
        key_variables=("LM_API_TOKEN",),
    ),
    Service(
        name="vllm",
        title="vLLM",
        base_url="http://127.0.0.1:8000/v1",
        key_variables=("VLLM_API_KEY",),
    ),
)
PRESETS = {s.name: replace(s, needs_key=s.base_url.startswith("https")) for s in _PRESETS}
FORMATS = ("chat", "anthropic", "responses", "ollama")
OPENAI_FORMATS = ("chat", "responses")  # These also serve as prefixes of a model's name.
# Secrets that are not a preset's key. Commands are not shown these either.
OTHER_KEY_VARIABLES = (
    "ANTHROPIC_CUSTOM_HEADERS",
    "AWS_BEARER_TOKEN_BEDROCK",
    "AZURE_OPENAI_API_KEY",
    "CEREBRAS_API_KEY",
    "TOGETHER_API_KEY",
    "XAI_API_KEY",
)
