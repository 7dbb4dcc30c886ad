"""Reads the body of a model's answer: Chat Completions or Responses, streamed or whole.

The SDK's readers are not used, because compatible servers ignore `stream`, leave out the content
type, and put values of other types in its fields.
"""

import json
import re
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import AliasChoices, AliasPath, BaseModel, BeforeValidator, Field


def _text(content: Any) -> str:
    """A text, or a list of parts."""
    if isinstance(content, list):
        parts = (part for part in content if isinstance(part, dict))
        texts = (p.get("text") for p in parts if p.get("type", "text") in ("text", "output_text"))
        return "".join(map(_text, texts))
    return content.encode(errors="replace").decode() if isinstance(content, str) else ""


def _amount(value: Any) -> float:
    """Servers that do not count say null, or -1."""
    return value if type(value) in (int, float) and 0 < value < 1e12 else 0


def _named(*names: str, default: Any) -> Any:
    paths = (AliasPath(*name.split(".")) for name in names)
    return Field(default, validation_alias=AliasChoices(*paths))


Text = Annotated[str, BeforeValidator(_text)]
Count = Annotated[int, BeforeValidator(lambda value: int(_amount(value)))]
Dollars = Annotated[float, BeforeValidator(_amount)]


class Counts(BaseModel):
    input: Count = _named("prompt_tokens", "input_tokens", default=0)
    output: Count = _named("completion_tokens", "output_tokens", default=0)
    total_tokens: Count = 0
    cache_read: Count = _named(
        "prompt_tokens_details.cached_tokens", "input_tokens_details.cached_tokens", default=0
    )
    cache_write: Count = _named(
        "prompt_tokens_details.cache_write_tokens",
        "input_tokens_details.cache_write_tokens",
        default=0,
    )
    # These three are OpenRouter's.
    cost: Dollars = 0
    upstream_cost: Dollars = _named("cost_details.upstream_inference_cost", default=0)
    is_byok: Any = False

    @property
    def reported_cost(self) -> float | None:
        """With the user's own key for the provider, `cost` is only OpenRouter's fee."""
        return self.cost + (self.upstream_cost if self.is_byok else 0) or None


class _Message(BaseModel):
    content: Text = ""
    reasoning: Text = _named("reasoning_content", "reasoning", default="")
    refusal: Text = ""


class _Choice(BaseModel):
    message: _Message = _named("message", "delta", default=_Message())
    finish_reason: Text = ""
    error: Any = None


class _Chunk(BaseModel):
    choices: list[_Choice] | None = None
    output: Any = None
    usage: Counts | None = None
    error: Any = None
    service_tier: Text = ""
    system_fingerprint: Text = ""


@dataclass(frozen=True)
class Completion:
    is_complete: bool = False  # otherwise it broke off, or there is an error
    text: str = ""
    reasoning: str = ""
    refusal: str = ""
    finish_reason: str = ""
    usage: Counts | None = None
    error: Any = None
    service_tier: str = ""
    fingerprint: str = ""
    has_begun: bool = False  # a Responses stream had started to write, so tokens were used

    @property
    def is_cut_off(self) -> bool:
        reasons = ("length", "max_tokens", "max_output_tokens", "model_length")
        return self.finish_reason in (*reasons, "model_context_window_exceeded")

    @property
    def is_refused(self) -> bool:
        """Gemini adds its reason, as in `content_filter: RECITATION`."""
        reasons = ("content_filter", "refusal", "safety", "recitation", "sensitive")
        return bool(self.refusal) or self.finish_reason.startswith(reasons)


def parse_completion(body: str) -> Completion:
    events = re.findall(r"(?m)^data: ?([{\[](?!DONE).*)", body)
    chunks, ended = [], not events or bool(re.search(r"(?m)^data: ?\[DONE]", body))
    try:
        for text in events or [body]:
            chunks.append(_Chunk.model_validate(_as_chunk(json.loads(text))))
    except (ValueError, RecursionError):
        ended = False  # and what follows a damaged event is not read
    if chunks and chunks[-1].output:  # the last event of a Responses stream repeats the others
        del chunks[:-1]
    choices = [chunk.choices[0] for chunk in chunks if chunk.choices]
    errors = [*(chunk.error for chunk in chunks), *(choice.error for choice in choices)]
    error = next(filter(None, errors), None)
    finish = next((c.finish_reason.lower() for c in choices if c.finish_reason), "")
    broke_off = finish in ("error", "abort", "insufficient_system_resource", "network_error")
    return Completion(
        is_complete=bool(choices and (finish or ended)) and not (error or broke_off),
        text="".join(choice.message.content for choice in choices),
        reasoning="".join(choice.message.reasoning for choice in choices),
        refusal="".join(choice.message.refusal for choice in choices),
        finish_reason=finish,
        usage=next((chunk.usage for chunk in reversed(chunks) if chunk.usage), None),
        error=error,
        service_tier=next((c.service_tier for c in reversed(chunks) if c.service_tier), ""),
        fingerprint=next((chunk.system_fingerprint for chunk in chunks), ""),
        has_begun=bool(re.search(r'"type": ?"response\.[\w.]+\.delta"', body)),
    )


def _as_chunk(event: Any) -> Any:
    """An event or an object of the Responses API, in the shape of Chat Completions."""
    match event:
        case [dict(inner)]:
            return inner
        case {"type": "error"}:
            return {"error": event.get("error") or event}
        case {"type": "response.output_item.done", "item": item}:
            return {"choices": [{"message": _message([item])}]}
        case {"type": str(kind), "response": dict(response)}:
            status = kind.removeprefix("response.")
            is_last = status in ("completed", "incomplete", "failed")
            return _as_chunk({"output": [], "status": status} | response) if is_last else {}
        case {"output": list(items)}:
            choice = {"message": _message(items), "finish_reason": _finish_reason(event)}
            return event | {"choices": [choice]}
    return event


def _finish_reason(response: dict[str, Any]) -> str:
    match response:
        case {"incomplete_details": {"reason": "content_filter"}}:
            return "content_filter"
        case {"status": "incomplete"}:
            return "length"
    return "stop" if response.get("status", "completed") == "completed" else "error"


def _message(items: list[Any]) -> dict[str, str]:
    content = refusal = ""
    for item in items:
        match item:
            case {"type": "message", "content": [{"type": "refusal", "refusal": str(text)}, *_]}:
                refusal += text
            case {"type": "message", "content": parts}:
                content += _text(parts)
    return {"content": content, "refusal": refusal}
