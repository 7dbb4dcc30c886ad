"""The agent `openai`: a model that sees the prompt, and replies with edits or whole files."""

import os
import re
from functools import cached_property
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, PositiveInt

from hillclimb.sdk import (
    AgentUnavailable,
    Attempt,
    AttemptFailed,
    Budget,
    BudgetSpent,
    CallFailed,
    Duration,
    Problem,
    Prompt,
    write_files,
)
from hillclimb_agents.changes import Change, Changes
from hillclimb_agents.completion import Completion
from hillclimb_agents.errors import PromptTooLong
from hillclimb_agents.keys import ApiKey, default_url
from hillclimb_agents.model import ModelAgent, ModelParams, Name
from hillclimb_agents.reading import HOW_TO_READ, read, requested_paths
from hillclimb_agents.reasoning import without_reasoning
from hillclimb_agents.reply import InvalidReply
from hillclimb_agents.request import Messages, RequestBuilder
from hillclimb_agents.summary import ASK_FOR_SUMMARY

if TYPE_CHECKING:
    from hillclimb_agents.endpoint import Endpoint

ECHO_SIZE = 20_000  # characters of a reply that is sent back

HOW_TO_REPLY = """\
# How to reply

You cannot run code. Start with {summary}. Then give the change in one of two \
forms. To change a part of a file, give its path and one or more edits:

{path}
<<<<<<< SEARCH
whole lines, copied exactly from the file, that occur in it only once
=======
the lines that take their place
>>>>>>> REPLACE

To write a new file or change most of one, give its path and then all of it in one code fence, \
with nothing left out."""
NOT_APPLIED = "Nothing was changed. Reply again with all of your change."
APPLIED = "Your change has been made. Reply with the edits or the whole file that correct this."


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
    """For one reply; by default the server's limit, or 64,000 under a cost budget."""
    extra_body: dict[str, Any] = Field(default_factory=dict)
    """More fields for each request, such as `{reasoning_effort: high}`."""
    code_size: PositiveInt = 200_000
    """Characters of code that are added to a prompt that does not show it all."""
    timeout: Duration = 1200
    """For one reply, from the request to its last word."""


class Chat(ModelAgent):
    """Ask a model on any OpenAI-compatible server for edits or whole files."""

    Params = ChatParams
    params: ChatParams

    @classmethod
    def obstacle(cls) -> str | None:
        if obstacle := ApiKey(default_url()).obstacle():
            return f"{obstacle} For another server, set agent_params.base_url."
        return None

    def check(self, problem: Problem, budget: Budget) -> None:
        url = self._url  # which raises for an address that a run must not store
        if budget.cost_usd:
            self.require_price(budget, self.params.model, url)

    def write(self, attempt: Attempt) -> None:
        files, shown = attempt.brief.files, self._show_code(attempt)
        messages = _first_messages(attempt, can_read=len(shown) < len(files))
        reply = self._ask(attempt, messages)
        if paths := requested_paths(without_reasoning(reply.text)):
            answer, whole = read(paths, files, self.params.code_size)
            shown |= dict.fromkeys(whole, True)
            reply = self._answer(attempt, messages, reply, answer)
        changes, fault = Changes(attempt.problem, files, shown), ""
        try:
            change = _apply(attempt, changes, reply)
        except InvalidReply as first:
            fault = str(first)
            try:
                reply = self._answer(attempt, messages, reply, f"{fault}\n\n{NOT_APPLIED}")
                change = _apply(attempt, changes, reply, is_repeat=True)
            except BudgetSpent:
                raise CallFailed(f"{fault} No budget is left to ask again.") from None
            except InvalidReply as second:
                raise AttemptFailed(f"Neither reply could be used. {second}") from None
        if (finding := attempt.precheck()) and finding != fault:
            try:
                reply = self._answer(attempt, messages, reply, f"{finding}\n\n{APPLIED}")
                _apply_correction(attempt, changes, change, reply)
            except (InvalidReply, AttemptFailed, AgentUnavailable, BudgetSpent) as error:
                attempt.log(f"[hillclimb] The first change stands. {error}")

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

    def _answer(
        self, attempt: Attempt, messages: Messages, reply: Completion, text: str
    ) -> Completion:
        """Adds the reply and our answer to the messages, and returns the next reply."""
        attempt.log(f"[sent back]\n{text}")
        echo = without_reasoning(reply.text)[-ECHO_SIZE:].strip() or "(nothing)"
        messages += [_message("assistant", echo), _message("user", text)]
        return self._ask(attempt, messages)

    def _ask(self, attempt: Attempt, messages: Messages) -> Completion:
        try:
            reply = self.retrier.call(attempt, lambda: self._endpoint.ask(attempt, messages))
        except PromptTooLong as error:
            brief = attempt.brief
            if self.retrier.answered or brief.tried or brief.ancestors or brief.inspirations:
                raise  # other prompts are shorter
            raise AgentUnavailable(
                f"{error}\nGive the server a larger context, lower agent_params.code_size or "
                "choose another model, and resume."
            ) from None
        if reply.is_refused:
            reason = reply.refusal or f"a filter stopped it ({reply.finish_reason})."
            raise AttemptFailed(f"The model refused: {reason}")
        return reply

    @property
    def _url(self) -> str:
        return self.params.base_url or default_url()

    @cached_property
    def _endpoint(self) -> "Endpoint":
        from hillclimb_agents.endpoint import Endpoint  # the SDK is slow to import
        from hillclimb_agents.transport import Transport

        params, key = self.params, ApiKey(self._url, self.params.api_key_env)
        if obstacle := key.obstacle():
            raise AgentUnavailable(f"{obstacle} Then resume.")
        options = {"temperature": params.temperature, "max_tokens": params.max_tokens}
        requests = RequestBuilder(self._url, params.model, options | params.extra_body)
        transport = Transport(self._url, key.value, params.timeout)
        return Endpoint(transport, key, requests, params.price, self.paid_call)


def _first_messages(attempt: Attempt, *, can_read: bool) -> Messages:
    problem, prompt = attempt.problem, attempt.prompt
    example = PurePosixPath(problem.solution, "PATH" if problem.solution_is_folder else "")
    constant = f"{prompt.constant}\n\n{HOW_TO_REPLY.format(path=example, summary=ASK_FOR_SUMMARY)}"
    variable = f"{prompt.variable}\n\n{HOW_TO_READ}" if can_read else prompt.variable
    attempt.prompt = Prompt(constant, variable)
    return [_message("system", constant), _message("user", variable)]


def _apply(
    attempt: Attempt, changes: Changes, reply: Completion, *, is_repeat: bool = False
) -> Change:
    if reply.is_cut_off:
        raise InvalidReply("The reply was cut off at the token limit. Make it shorter, with edits.")
    change = changes.made_by(reply.text, is_repeat=is_repeat)
    write_files(attempt.folder, change.files)
    attempt.summary = attempt.summary or change.summary or ""
    return change


def _apply_correction(attempt: Attempt, changes: Changes, first: Change, reply: Completion) -> None:
    """Some models edit the code as the prompt showed it, although their first change was made."""
    try:
        _apply(attempt, changes.after(first), reply)
    except InvalidReply:
        if not changes.made_by(reply.text).files.keys() >= first.files.keys():
            raise
        _apply(attempt, changes, reply)


def _message(role: str, text: str) -> dict[str, str]:
    """A file that is not UTF-8 has characters that JSON cannot carry."""
    return {"role": role, "content": text.encode(errors="replace").decode()}
