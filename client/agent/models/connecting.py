"""Makes a model of each endpoint, in the wire format that it speaks."""

from collections.abc import Mapping

from .choosing import Choice, Endpoint, endpoints_of
from .served import Served


def models_of(
    choice: Choice, variables: Mapping[str, str], timeout_ms: int, needs_model: bool = True
) -> list[Served]:
    def model_at(endpoint: Endpoint) -> Served:
        # Each SDK takes a second to import.
        if endpoint.api == "messages":
            from .messages import Messages

            return Messages(endpoint, choice, timeout_ms)
        from .chat import Chat
        from .ollama import Ollama
        from .responses import Responses

        kind = Responses if endpoint.api == "responses" else Ollama if endpoint.is_ollama else Chat
        return kind(endpoint, choice, timeout_ms)

    return [*map(model_at, endpoints_of(choice, variables, needs_model))]
