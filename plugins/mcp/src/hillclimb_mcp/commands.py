"""Runs hillclimb's commands for the tools, so that a tool does exactly what its command does."""

import asyncio
import json
import sys
from subprocess import DEVNULL, PIPE
from time import monotonic

from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError

PROGRESS_SECONDS = 1.0
WAIT_WITHOUT_PROGRESS = 50.0  # seconds; many clients give up after 60
STILL_RUNNING = json.dumps(
    {"still_running": True, "next": "Call this tool again, with the same arguments, to wait on."}
)
_REPEATABLE = ("prune", "stop")


class Commands:
    """A command outlives a call that times out, and the same call then takes up its result."""

    def __init__(self, wait: float | None) -> None:
        self._wait = wait
        self._running: dict[tuple[str, ...], asyncio.Task[str]] = {}

    async def run(self, name: str, *arguments: str, **options: object) -> str:
        """The command's output. Raises ToolError with its message if it fails."""
        return await _output(_words(name, arguments, options))

    async def run_long(self, ctx: Context, name: str, *arguments: str, **options: object) -> str:
        """The same for one that runs a verifier, with reports of progress."""
        words, began = _words(name, arguments, options), monotonic()
        if words not in self._running:  # a later prune or stop must not take an old one's result
            self._running = {w: t for w, t in self._running.items() if w[0] not in _REPEATABLE}
        task = self._running.pop(words, None) or asyncio.create_task(_output(words))
        hears_progress = "progress_token" in (ctx.request_context.meta or {})
        wait = self._wait or (None if hears_progress else WAIT_WITHOUT_PROGRESS)
        try:
            while not (await asyncio.wait([task], timeout=PROGRESS_SECONDS))[0]:
                seconds = monotonic() - began
                if wait and seconds >= wait:
                    self._running[words] = task
                    return STILL_RUNNING
                await ctx.report_progress(seconds, message=f"Verifying, for {seconds:.0f} s now.")
        except BaseException:
            self._running[words] = task
            raise
        return task.result()


def _words(name: str, arguments: tuple[str, ...], options: dict[str, object]) -> tuple[str, ...]:
    """In a form in which no text of the model's can pass for an option."""
    flags = []
    for key, given in options.items():
        for value in given if isinstance(given, list) else [given]:
            if value not in (None, "") and value is not False:
                flags.append(f"--{key.replace('_', '-')}" + ("" if value is True else f"={value}"))
    return (name, *flags, "--", *filter(None, arguments))


async def _output(words: tuple[str, ...]) -> str:
    try:
        process = await asyncio.create_subprocess_exec(
            sys.executable, "-P", "-m", "hillclimb", *words, stdin=DEVNULL, stdout=PIPE, stderr=PIPE
        )
    except (OSError, ValueError) as error:  # too long an argument, or one with a zero byte
        raise ToolError(f"These arguments cannot be used: {error}.") from None
    output, errors = (data.decode("utf-8", "replace") for data in await process.communicate())
    if process.returncode:
        raise ToolError(errors.strip()[-4000:])
    return output.rstrip("\n")
