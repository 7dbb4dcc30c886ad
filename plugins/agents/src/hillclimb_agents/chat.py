"""The agent `openai`: a model that sees the prompt, and replies with edits or whole files."""

import os
import re
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, PositiveInt

from hillclimb.sdk import (
    AgentUnavailable,
    Attempt,
    AttemptFailed,
    Budget,
    Duration,
    Problem,
    Prompt,
    write_files,
)
from hillclimb_agents.changes import Changes
from hillclimb_agents.model import ModelAgent, ModelParams, Name
from hillclimb_agents.outages import TooLong
from hillclimb_agents.reply import Unusable, without_reasoning

if TYPE_CHECKING:
    from hillclimb_agents.endpoint import Answer, Endpoint

ECHO_SIZE = 20_000  # characters of a reply that is sent back

HOW_TO_REPLY = """\
# How to reply

You cannot run code or open files. Say in a sentence or two what you will change, then give the \
change in one of two forms. To change a part of a file, give its path and one or more edits:

{path}
<<<<<<< SEARCH
whole lines, copied exactly from the file, that occur in it only once
=======
the lines that take their place
>>>>>>> REPLACE

To write a new file or change most of one, give its path and then all of it in one code fence, \
with nothing left out."""


def _address(url: str) -> str:
    url = url.strip().rstrip("/").removesuffix("/chat/completions")
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("write it like http://localhost:11434/v1")
    if parts.password or parts.query:
        raise ValueError("a run stores its address, so give the key by agent_params.api_key_env")
    return url


def _variable(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w*", name := name.removeprefix("$")) or (
        len(name) > 24 and not name.isupper() and name not in os.environ
    ):
        raise ValueError("give the name of the variable that holds the key, never the key")
    return name


class ChatParams(ModelParams):
    model: Name
    """The model's name on the server."""
    base_url: Annotated[str, AfterValidator(_address)] | None = None
    """The server's address; by default $OPENAI_BASE_URL, or OpenAI's."""
    api_key_env: Annotated[Name, AfterValidator(_variable)] | None = None
    """The variable that holds the key; by default OPENAI_API_KEY, OPENROUTER_API_KEY and so on."""
    temperature: Annotated[float, Field(ge=0)] | None = None
    """By default the server's."""
    max_tokens: PositiveInt | None = None
    """For one reply; by default the server's limit."""
    extra_body: dict[str, Any] = Field(default_factory=dict)
    """More fields for each request, such as `{reasoning_effort: high}`."""
    code_size: PositiveInt = 200_000
    """Characters of code that are added to a prompt that does not show it all."""
    timeout: Duration = 1200
    """For one reply."""


class Chat(ModelAgent):
    """Ask a model on any OpenAI-compatible server for edits or whole files."""

    Params = ChatParams
    params: ChatParams

    def check(self, problem: Problem, budget: Budget) -> None:
        if budget.cost_usd:
            self.require_price(budget, self.params.model, self._url)

    def write(self, attempt: Attempt) -> None:
        changes = Changes(attempt.problem, attempt.brief.files, self._show_code(attempt))
        constant = f"{attempt.prompt.constant}\n\n{HOW_TO_REPLY.format(path=_example(attempt))}"
        attempt.prompt = Prompt(constant, attempt.prompt.variable)
        messages = [_message("system", constant), _message("user", attempt.prompt.variable)]
        answer = self._ask(attempt, messages)
        try:
            files = changes.made_by(answer.text, cut_off=answer.cut_off)
        except Unusable as first:
            request = f"{first}\n\nNothing was changed. Reply again with all of your change."
            attempt.log(f"[sent back]\n{request}")
            echo = without_reasoning(answer.text)[-ECHO_SIZE:].strip() or "(nothing)"
            messages += [_message("assistant", echo), _message("user", request)]
            answer = self._ask(attempt, messages)
            try:
                files = changes.made_by(answer.text, cut_off=answer.cut_off, insisted=True)
            except Unusable as second:
                raise AttemptFailed(
                    f"The model's second reply was no use either. {second}"
                ) from None
        write_files(attempt.folder, files)

    def _show_code(self, attempt: Attempt) -> dict[str, bool]:
        shown = attempt.show_code(self.params.code_size)
        if attempt.brief.files and not shown:
            size = min(map(len, attempt.brief.files.values()))
            raise AgentUnavailable(
                f"The code has {size:,} characters, and the model may be shown only "
                f"{self.params.code_size:,}. Raise agent_params.code_size and resume, mark what "
                "may change with EVOLVE-BLOCK-START and EVOLVE-BLOCK-END, or use an agent that "
                "reads files."
            )
        return shown

    def _ask(self, attempt: Attempt, messages: list[dict[str, str]]) -> "Answer":
        params = self.params
        # OpenAI's newer models know only the new name, and many other servers only the old.
        is_openai = (urlsplit(self._url).hostname or "").endswith(("openai.com", "azure.com"))
        most = "max_completion_tokens" if is_openai else "max_tokens"
        chosen = {"temperature": params.temperature, most: params.max_tokens}
        options = {k: v for k, v in chosen.items() if v is not None} | params.extra_body
        try:
            answer = self.patience.call(
                attempt, lambda: self._endpoint.ask(attempt, messages, options)
            )
        except TooLong as error:
            brief = attempt.brief
            if brief.tried or brief.ancestors or brief.inspirations or len(messages) > 2:
                raise  # other prompts are shorter
            raise AgentUnavailable(
                f"{error}\nGive the server a larger context or choose another model, and resume."
            ) from None
        if answer.refused:
            raise AttemptFailed(f"The model refused: {answer.text or 'a filter stopped it.'}")
        return answer

    @property
    def _url(self) -> str:
        usual = os.environ.get("OPENAI_BASE_URL", "").strip() or "https://api.openai.com/v1"
        return self.params.base_url or usual.rstrip("/")

    @cached_property
    def _endpoint(self) -> "Endpoint":
        from hillclimb_agents.endpoint import Endpoint  # the SDK is slow to import

        params = self.params
        return Endpoint(self._url, params.api_key_env, params.model, params.price, params.timeout)


def _example(attempt: Attempt) -> str:
    problem = attempt.problem
    return f"{problem.solution}/PATH" if problem.solution_is_folder else problem.solution


def _message(role: str, text: str) -> dict[str, str]:
    """A file that is not UTF-8 has characters that JSON cannot carry."""
    return {"role": role, "content": text.encode(errors="replace").decode()}
