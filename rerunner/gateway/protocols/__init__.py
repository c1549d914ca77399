"""The model APIs that the gateway speaks. Each is one module that satisfies `Wire`."""

from rerunner.gateway.protocols import anthropic, chat, gemini, responses
from rerunner.gateway.protocols.wire import Wire

PROTOCOLS: dict[str, Wire] = {
    "anthropic": anthropic,
    "chat": chat,
    "gemini": gemini,
    "responses": responses,
}
