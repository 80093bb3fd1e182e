"""Works out the models' endpoints, and the API key for each, from flags and variables."""

import ipaddress
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from ...transport.errors import Exit, Failure, NotStarted

APIS = ("chat", "responses", "messages")
# Each provider's base URL and the variable of its key, by the prefix of a model's id.
_PROVIDERS = {
    "": ("https://api.openai.com/v1", "OPENAI_API_KEY"),
    "anthropic": ("https://api.anthropic.com", "ANTHROPIC_API_KEY"),
    "openrouter": ("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
    "ollama": ("http://127.0.0.1:11434/v1", ""),
    "vllm": ("http://127.0.0.1:8000/v1", "VLLM_API_KEY"),
}
_NUMBERED = re.compile(r"LLM_(\d{1,4})_(?:API_BASE_URL|API_KEY|CHAT_MODEL)")
_SETUP_ADVICE = (
    "Give --model, as ollama/NAME, vllm/NAME, "
    "openrouter/NAME, anthropic/NAME or an OpenAI id, or set LLM_CHAT_MODEL. For another server, "
    "add --base-url and --api-key-env, or set LLM_API_BASE_URL and LLM_API_KEY."
)


@dataclass(frozen=True)
class Choice:
    """The flags that choose a model and its server."""

    model: str = ""
    base_url: str = ""
    api: str = ""
    api_key_env: str = ""
    allow_http: bool = False
    effort: str = ""
    max_tokens: int = 0


@dataclass(frozen=True)
class Endpoint:
    model: str
    base_url: str
    api: str
    key: str = field(repr=False)
    is_ollama: bool = False

    @property
    def is_loopback(self) -> bool:
        host = urlsplit(self.base_url).hostname or ""
        try:
            return ipaddress.ip_address(host).is_loopback
        except ValueError:
            return host == "localhost"

    @property
    def is_openai(self) -> bool:
        return self.base_url == _PROVIDERS[""][0]


def _misconfigured(problem: str) -> Failure:
    return NotStarted("BAD_CONFIG", problem, "", Exit.USAGE)


def _split_provider(model: str) -> tuple[str, str]:
    """Splits an id such as ollama/qwen3 into its provider, which may be "", and its model."""
    provider, slash, rest = model.partition("/")
    return (provider, rest) if slash and provider and provider in _PROVIDERS else ("", model)


def _checked_url(url: str, name: str) -> str:
    """Returns the base URL without an API's own path, or raises if it is malformed."""
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    # The error does not quote the URL, since it may hold a password.
    if not is_valid or not url.isprintable() or re.search(r"[@?# ]", url):
        raise _misconfigured(
            f"{name} must be a URL such as http://127.0.0.1:8080/v1, with no password and no query"
        )
    return re.sub(r"(/chat/completions|/responses|/messages)?/*$", "", url, count=1)


def _same_server(first_url: str, second_url: str) -> bool:
    return first_url.lower().removesuffix("/v1") == second_url.lower().removesuffix("/v1")


def _endpoint(choice: Choice, variables: Mapping[str, str], prefix: str) -> Endpoint:
    """Builds an endpoint from the flags, and from the variables that begin with `prefix`.

    Flags override variables. A key from a variable is used only for the server that it was set for,
    unless --api-key-env names it. Raises BAD_CONFIG if a needed key is missing, or if a key would
    go to another machine over plain HTTP without --allow-http.
    """

    def setting(name: str) -> str:
        return variables.get(name, "").strip()

    configured_provider = _split_provider(setting(f"{prefix}CHAT_MODEL"))[0]
    configured_url = _PROVIDERS[configured_provider][0]
    if given := setting(f"{prefix}API_BASE_URL"):
        configured_url = _checked_url(given, f"{prefix}API_BASE_URL")
    provider, model = _split_provider(choice.model.strip() or setting(f"{prefix}CHAT_MODEL"))
    url = (
        configured_url
        if provider == configured_provider or (given and not provider)
        else _PROVIDERS[provider][0]
    )
    url = _checked_url(choice.base_url.strip(), "--base-url") if choice.base_url else url

    default_url, default_key_variable = _PROVIDERS[provider]
    key = setting(f"{prefix}API_KEY") if _same_server(url, configured_url) else ""
    key = key or (setting(default_key_variable) if _same_server(url, default_url) else "")
    if choice.api_key_env and not (key := setting(choice.api_key_env)):
        # The error does not quote the name, since `--api-key-env $VAR` makes it the key itself.
        raise _misconfigured(
            "--api-key-env names no variable that is set. Give its name, with no $"
        )
    default_api = "responses" if url == _PROVIDERS[""][0] else "chat"
    api = "messages" if provider == "anthropic" else choice.api or default_api
    is_ollama = provider == "ollama" or urlsplit(url).port == urlsplit(_PROVIDERS["ollama"][0]).port
    endpoint = Endpoint(model, url, api, key, is_ollama)
    if not (key.isascii() and key.isprintable()):
        raise _misconfigured(f"the key for {url} has characters that no key has")
    if not key and url == default_url and not endpoint.is_loopback:
        raise _misconfigured(
            f"{url} needs a key. Set {default_key_variable}, or give --api-key-env"
        )
    if key and url.lower().startswith("http:") and not (endpoint.is_loopback or choice.allow_http):
        raise _misconfigured(f"the key would go to {url} in the clear. Use https, or --allow-http")
    return endpoint


def endpoints_of(
    choice: Choice, variables: Mapping[str, str], needs_model: bool = True
) -> list[Endpoint]:
    """Returns the endpoints in the order of failover: LLM_*, then LLM_1_*, LLM_2_* and so on.

    A model or a server that the flags name has no fallback. With `needs_model` false, as for
    listing a server's models, an endpoint may lack a model's name.
    """
    if choice.api not in ("", *APIS):
        raise _misconfigured(f"api must be one of: {', '.join(APIS)}")
    is_chosen = choice.model or choice.base_url
    numbers = {
        found[1] for name in variables if variables[name] and (found := _NUMBERED.fullmatch(name))
    }
    prefixes = [] if is_chosen else [f"LLM_{number}_" for number in sorted(numbers, key=int)]
    has_url = variables.get("LLM_API_BASE_URL") and not needs_model
    if is_chosen or has_url or variables.get("LLM_CHAT_MODEL", "").strip():
        prefixes.insert(0, "LLM_")
    if not prefixes:
        raise NotStarted("NO_MODEL", "no model is set", _SETUP_ADVICE, Exit.USAGE)
    # Only --api and --allow-http apply to the fallbacks. They must not get --api-key-env's key.
    rest = Choice(api=choice.api, allow_http=choice.allow_http)
    for prefix in prefixes if needs_model else []:
        if not _split_provider(
            choice.model.strip() or variables.get(f"{prefix}CHAT_MODEL", "").strip()
        )[1]:
            cause = "no model is" if prefix == "LLM_" else f"{prefix}CHAT_MODEL is not"
            fix = _SETUP_ADVICE if prefix == "LLM_" else ""
            raise NotStarted("NO_MODEL", f"{cause} set", fix, Exit.USAGE)
    return [
        _endpoint(rest if index else choice, variables, prefix)
        for index, prefix in enumerate(prefixes)
    ]
