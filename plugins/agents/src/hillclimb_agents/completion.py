"""Reads a chat completion. Compatible servers differ in much that the SDK does not check."""

import json
import re
from typing import Annotated, Any

from pydantic import AliasChoices, BaseModel, BeforeValidator, Field


def _text(content: Any) -> str:
    """A text, or a list of parts."""
    if isinstance(content, list):
        parts = (part for part in content if isinstance(part, dict))
        return "".join(_text(p.get("text")) for p in parts if p.get("type", "text") == "text")
    return content.encode(errors="replace").decode() if isinstance(content, str) else ""


def _amount(value: Any) -> float:
    """Servers that do not count say null, or -1."""
    return value if type(value) in (int, float) and 0 < value < 1e12 else 0


def _named(*names: str, default: Any) -> Any:
    return Field(default, validation_alias=AliasChoices(*names))


Text = Annotated[str, BeforeValidator(_text)]
Count = Annotated[int, BeforeValidator(lambda value: int(_amount(value)))]


class Message(BaseModel):
    content: Text = ""
    reasoning: Text = _named("reasoning_content", "reasoning", default="")
    refusal: Text = ""


class Choice(BaseModel):
    message: Message = _named("message", "delta", default=Message())
    finish_reason: Text = ""


class Cache(BaseModel):
    cached_tokens: Count = 0


class Counts(BaseModel):
    prompt_tokens: Count = _named("prompt_tokens", "input_tokens", default=0)
    completion_tokens: Count = _named("completion_tokens", "output_tokens", default=0)
    total_tokens: Count = 0
    prompt_tokens_details: Cache | None = None
    cost: Annotated[float, BeforeValidator(_amount)] = 0  # OpenRouter's


class Completion(BaseModel):
    choices: list[Choice] | None = None
    usage: Counts | None = None
    error: Any = None


def completion_in(body: str) -> Completion:
    """With no choice unless it is one. Some servers stream although nobody asked them to."""
    events = re.findall(r"(?m)^data: ?(\{.*)", body)
    try:
        chunks = [Completion.model_validate(json.loads(text)) for text in events or [body]]
    except ValueError:
        return Completion()
    choices = [chunk.choices[0] for chunk in chunks if chunk.choices]
    error = next((chunk.error for chunk in chunks if chunk.error), None)
    usage = next((chunk.usage for chunk in reversed(chunks) if chunk.usage), None)
    finish = next((c.finish_reason.lower() for c in choices if c.finish_reason), "")
    broke_off = events and not finish and not re.search(r"(?m)^data: ?\[DONE]", body)
    if error or broke_off or finish == "error" or not choices:
        return Completion(usage=usage, error=error)
    texts = {
        name: "".join(getattr(choice.message, name) for choice in choices)
        for name in Message.model_fields
    }
    return Completion(choices=[Choice(message=Message(**texts), finish_reason=finish)], usage=usage)
