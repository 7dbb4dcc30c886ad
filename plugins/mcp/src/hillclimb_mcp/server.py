"""The MCP server. A tool's docstring is all that the model is told about it."""

from inspect import cleandoc
from typing import Literal

from mcp.server.mcpserver import Context, MCPServer

from hillclimb import sdk

from .commands import Commands
from .files import MOST_CHARACTERS, read_file, write_file

INSTRUCTIONS = """\
hillclimb searches for a better program. You write the candidates. It decides where each attempt
starts, scores it with a verifier, tells real gains from noise, and remembers everything.

1. Call `start_search` for a problem, or `start_repository_search` to speed up a git repository.
2. Repeat until `ask` answers null: call `ask`, make the change that its prompt asks for in its
   folder, and call `tell`.
3. Call `result`.
"""


class Tools:
    def __init__(self, commands: Commands) -> None:
        self._commands = commands

    async def start_search(
        self,
        ctx: Context,
        problem: str,
        attempts: int = 20,
        target: float | None = None,
        run_dir: str = "",
    ) -> str:
        """Start a search on a problem, and score its baseline. Then call `ask`.

        `problem` is the path of a folder with a problem.yaml, or one of: {problems}.
        The search ends after `attempts` steps, or earlier once the best score reaches `target`.
        `run_dir` is a new folder for the run; by default one is made. The answer is JSON, in which
        `attempts` counts those made so far. Every other tool takes its `run_dir`.
        """
        options = {"attempts": attempts, "target": target, "run_dir": run_dir}
        return await self._commands.run_long(
            ctx, "run", problem, agent="external", json=True, **options
        )

    async def start_repository_search(
        self,
        ctx: Context,
        repository: str,
        bench: str,
        test: str = "",
        build: str = "",
        edit: list[str] | None = None,
        metric: str = "",
        goal: Literal["min", "max"] | None = None,
        attempts: int = 20,
        run_dir: str = "",
    ) -> str:
        """Start a search that speeds up a git repository, and time it as it is. Then call `ask`.

        `bench`, `test` and `build` are shell commands, run at the root of a copy; name programs of
        a virtual environment by their whole path. The score is the seconds that `bench` takes,
        and its output must stay the same. With `metric` and `goal`, the score is instead the last
        `NAME: number` that it prints. `edit` has globs of the files that may change; by default
        the source, but no test or benchmark. The repository itself is never changed. The answer
        is JSON, and every other tool takes its `run_dir`.
        """
        recipe = {"bench": bench, "test": test, "build": build, "edit": edit}
        options = {"metric": metric, "goal": goal, "attempts": attempts, "run_dir": run_dir}
        return await self._commands.run_long(
            ctx, "optimize", repository, agent="external", json=True, **recipe, **options
        )

    async def ask(self, run_dir: str, candidate_id: str = "") -> str:
        """Take the next step: JSON with `candidate_id`, `operator`, `parent_id`, `folder` and
        `prompt`, or null once the search is over.

        A search begins with three drafts, which start from the baseline and have no parent.
        Do what `prompt` says by editing the files in `folder`, with your own file tools or with
        `write_file`, and then call `tell`. Each call uses up one attempt, so do not call it just
        to look. To see a step again that you have not told yet, give its `candidate_id`.
        """
        return await self._commands.run("ask", run_dir, candidate_id, json=True)

    async def tell(
        self,
        ctx: Context,
        run_dir: str,
        candidate_id: str,
        summary: str = "",
        abandon: bool = False,
    ) -> str:
        """Have the files in a step's folder verified. Each step is told once.

        `summary` is your idea in one line; later prompts show it, so be specific. `abandon` gives
        the step up without scoring it. The answer is JSON: `status` (passing, failing or
        abandoned), `val_score`, `error`, `feedback`, `promoted` (true for a new best), `best_id`
        and `best_score`; `seconds` is the whole search's time.
        Whatever the status, go on with `ask`, which may ask for a repair.
        """
        return await self._commands.run_long(
            ctx, "tell", run_dir, candidate_id, summary=summary, abandon=abandon, json=True
        )

    async def status(self, run_dir: str, candidate_id: str = "") -> str:
        """See how a search stands: its state, the budget left, the steps that are out, and the top
        candidates. With `candidate_id`, or `best`, see that candidate's score, error and code.
        """
        return (await self._commands.run("show", run_dir, candidate_id))[:MOST_CHARACTERS]

    async def hint(self, run_dir: str, text: str = "", clear: bool = False) -> str:
        """Put a text in every later prompt of a search. `clear` removes the earlier hints."""
        return await self._commands.run("hint", run_dir, text, clear=clear)

    async def prune(
        self, ctx: Context, run_dir: str, candidate_id: str, reason: str = "", undo: bool = False
    ) -> str:
        """Withdraw a candidate that cheats or is wrong, with all that was built on it.

        It is never again the best or a starting point, and later prompts give `reason`. A
        candidate that merely scores badly needs no pruning. `undo` brings it back.
        """
        return await self._commands.run_long(
            ctx, "prune", run_dir, candidate_id, reason=reason, undo=undo
        )

    async def stop(self, ctx: Context, run_dir: str) -> str:
        """End a search before its attempts are used up, and take its final measurements."""
        await self._commands.run_long(ctx, "stop", run_dir)
        return await self.status(run_dir)

    async def result(self, run_dir: str, to: str = "", branch: str = "") -> str:
        """Get the verdict, and the best candidate as a patch against the baseline.

        With `to`, its files are copied into that folder instead. With `branch`, for a repository,
        a new branch of that name gets them as one commit. Report the gain as the verdict gives it.
        Only a noisy score has an interval. A holdout score is from inputs that no attempt saw.
        """
        verdict = (await self.status(run_dir)).partition("\n\nTop candidates")[0]
        patch = not (to or branch)
        best = await self._commands.run("best", run_dir, to=to, branch=branch, patch=patch)
        return f"{verdict}\n\n{best}\n"


def make_server(wait: float | None) -> MCPServer:
    server: MCPServer = MCPServer("hillclimb", instructions=INSTRUCTIONS, log_level="WARNING")
    tools, problems = Tools(Commands(wait)), ", ".join(sdk.installed_ids("problem"))
    methods = [getattr(tools, name) for name in vars(Tools) if not name.startswith("_")]
    for tool in (*methods, read_file, write_file):
        description = cleandoc(tool.__doc__ or "").replace("{problems}", problems)
        server.add_tool(tool, description=description, structured_output=False)
    return server
