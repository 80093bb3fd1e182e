"""Which endpoints the flags and the environment name, and which key belongs to each."""

import ipaddress
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from ...transport.errors import Exit, Failure, NotStarted

APIS = ("chat", "responses", "messages")
# By prefix: where it is, and the variable of its key.
_PROVIDERS = {
    "": ("https://api.openai.com/v1", "OPENAI_API_KEY"),
    "anthropic": ("https://api.anthropic.com", "ANTHROPIC_API_KEY"),
    "openrouter": ("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
    "ollama": ("http://127.0.0.1:11434/v1", ""),
    "vllm": ("http://127.0.0.1:8000/v1", "VLLM_API_KEY"),
}
_NUMBERED = re.compile(r"LLM_(\d{1,4})_(?:API_BASE_URL|API_KEY|CHAT_MODEL)")
_HOW = (
    "Give --model, as ollama/NAME, vllm/NAME, "
    "openrouter/NAME, anthropic/NAME or an OpenAI id, or set LLM_CHAT_MODEL. For another server, "
    "add --base-url and --api-key-env, or set LLM_API_BASE_URL and LLM_API_KEY."
)


@dataclass(frozen=True)
class Choice:
    """The flags."""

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


def _split(model: str) -> tuple[str, str]:
    provider, slash, rest = model.partition("/")
    return (provider, rest) if slash and provider and provider in _PROVIDERS else ("", model)


def _checked_url(url: str, name: str) -> str:
    try:
        parts = urlsplit(url)
        is_good = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_good = False
    # Not repeated, since it may hold a password.
    if not is_good or not url.isprintable() or re.search(r"[@?# ]", url):
        raise _misconfigured(
            f"{name} must be a URL such as http://127.0.0.1:8080/v1, with no password and no query"
        )
    return re.sub(r"(/chat/completions|/responses|/messages)?/*$", "", url, count=1)


def _same_server(one: str, other: str) -> bool:
    return one.lower().removesuffix("/v1") == other.lower().removesuffix("/v1")


def _endpoint(choice: Choice, variables: Mapping[str, str], stem: str) -> Endpoint:
    """From the variables that begin with `stem`, and whichever of the flags are given."""

    def setting(name: str) -> str:
        return variables.get(name, "").strip()

    own_provider = _split(setting(f"{stem}CHAT_MODEL"))[0]
    own_url = _PROVIDERS[own_provider][0]
    if given := setting(f"{stem}API_BASE_URL"):
        own_url = _checked_url(given, f"{stem}API_BASE_URL")
    provider, model = _split(choice.model.strip() or setting(f"{stem}CHAT_MODEL"))
    url = (
        own_url if provider == own_provider or (given and not provider) else _PROVIDERS[provider][0]
    )
    url = _checked_url(choice.base_url.strip(), "--base-url") if choice.base_url else url

    usual_url, usual_name = _PROVIDERS[provider]
    key = setting(f"{stem}API_KEY") if _same_server(url, own_url) else ""
    key = key or (setting(usual_name) if _same_server(url, usual_url) else "")
    if choice.api_key_env and not (key := setting(choice.api_key_env)):
        # Not repeated, since `--api-key-env $VAR` makes it the key itself.
        raise _misconfigured(
            "--api-key-env names no variable that is set. Give its name, with no $"
        )
    usual_api = "responses" if url == _PROVIDERS[""][0] else "chat"
    api = "messages" if provider == "anthropic" else choice.api or usual_api
    is_ollama = provider == "ollama" or urlsplit(url).port == urlsplit(_PROVIDERS["ollama"][0]).port
    endpoint = Endpoint(model, url, api, key, is_ollama)
    if not (key.isascii() and key.isprintable()):
        raise _misconfigured(f"the key for {url} has characters that no key has")
    if not key and url == usual_url and not endpoint.is_loopback:
        raise _misconfigured(f"{url} needs a key. Set {usual_name}, or give --api-key-env")
    if key and url.lower().startswith("http:") and not (endpoint.is_loopback or choice.allow_http):
        raise _misconfigured(f"the key would go to {url} in the clear. Use https, or --allow-http")
    return endpoint


def endpoints_of(
    choice: Choice, variables: Mapping[str, str], needs_model: bool = True
) -> list[Endpoint]:
    """In the order of failover. A model or a server that the flags name stands alone."""
    if choice.api not in ("", *APIS):
        raise _misconfigured(f"api must be one of: {', '.join(APIS)}")
    is_chosen = choice.model or choice.base_url
    numbers = {
        found[1] for name in variables if variables[name] and (found := _NUMBERED.fullmatch(name))
    }
    stems = [] if is_chosen else [f"LLM_{number}_" for number in sorted(numbers, key=int)]
    has_url = variables.get("LLM_API_BASE_URL") and not needs_model
    if is_chosen or has_url or variables.get("LLM_CHAT_MODEL", "").strip():
        stems.insert(0, "LLM_")
    if not stems:
        raise NotStarted("NO_MODEL", "no model is set", _HOW, Exit.USAGE)
    # The key that the flag names is the first endpoint's alone.
    rest = Choice(api=choice.api, allow_http=choice.allow_http)
    for stem in stems if needs_model else []:
        if not _split(choice.model.strip() or variables.get(f"{stem}CHAT_MODEL", "").strip())[1]:
            cause, fix = (
                ("no model is", _HOW) if stem == "LLM_" else (f"{stem}CHAT_MODEL is not", "")
            )
            raise NotStarted("NO_MODEL", f"{cause} set", fix, Exit.USAGE)
    return [_endpoint(rest if at else choice, variables, stem) for at, stem in enumerate(stems)]
