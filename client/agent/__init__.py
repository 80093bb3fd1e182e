"""An agent that takes a task in words. It is a client of the API like any other.

It may import `core` and what is under it, but not the other adapters.
"""

from .api import run_task
from .conversation import Message, Model, ModelError, Reply, Tool, ToolCall, Usage
from .results import Result, Turn

__all__ = [
    "Message",
    "Model",
    "ModelError",
    "Reply",
    "Result",
    "Tool",
    "ToolCall",
    "Turn",
    "Usage",
    "run_task",
]
