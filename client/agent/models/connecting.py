"""Makes a model of each endpoint, in the wire format that it speaks."""

from collections.abc import Mapping

from .choosing import Choice, Endpoint, endpoints_of
from .served import HttpModel


def create_models(
    choice: Choice, variables: Mapping[str, str], timeout_ms: int, needs_model: bool = True
) -> list[HttpModel]:
    """Returns a model for each configured endpoint, in the order of failover."""

    def model_at(endpoint: Endpoint) -> HttpModel:
        # Each SDK takes a second to import.
        if endpoint.api == "messages":
            from .messages import Messages

            return Messages(endpoint, choice, timeout_ms)
        from .chat import Chat
        from .ollama import Ollama
        from .responses import Responses

        if endpoint.api == "responses":
            return Responses(endpoint, choice, timeout_ms)
        kind = Ollama if endpoint.is_ollama else Chat
        return kind(endpoint, choice, timeout_ms)

    return [*map(model_at, endpoints_of(choice, variables, needs_model))]
