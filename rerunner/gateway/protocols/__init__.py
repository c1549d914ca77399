"""The model APIs that the gateway speaks. Each is one module that satisfies `ModelProtocol`."""

from rerunner.gateway.protocols import anthropic, chat, gemini, responses
from rerunner.gateway.protocols.wire import ModelProtocol

PROTOCOLS: dict[str, ModelProtocol] = {
    "anthropic": anthropic,
    "chat": chat,
    "gemini": gemini,
    "responses": responses,
}
