"""The agent `command`: any program that edits files."""

import os
import re
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field, model_validator

from hillclimb.attempt.agent import Agent
from hillclimb.attempt.attempt import Attempt
from hillclimb.attempt.verifier import exit_sentence
from hillclimb.errors import AgentUnavailable, BudgetSpent, CallFailed, ConfigError
from hillclimb.history.events import Usage
from hillclimb.problem.folder import Problem
from hillclimb.problem.solution import SolutionError
from hillclimb.problem.spec import Words
from hillclimb.redaction import SECRET_NAME, Redactor, could_be_secret
from hillclimb.sandbox import ProcessResult
from hillclimb.settings.config import Budget
from hillclimb.settings.model import Settings

# In the last line of a failed command, these mean that the next call would fail too.
_OUTAGE = re.compile(
    r"quota|credit.balance|out of (credits|(extra )?usage)|spend cap|rate.?limit"
    r"|unauthori[sz]ed|authentication|api.?key|not logged in",
    re.IGNORECASE,
)
_SUMMARY = re.compile(r"(?m)^[ \t]*SUMMARY:(.*)")
_CORRECT = "# Correct your change\n\nYou have already made your change, and the files hold it."


class Command(Agent):
    """Run a shell command in the candidate's folder, with the prompt on its standard input."""

    reserves_calls = True

    class Params(Settings):
        command: Annotated[str, Field(min_length=1), BeforeValidator(lambda value: _word(value))]
        """For `sh -c`. Whatever it leaves in the solution's files is the candidate."""
        cost_usd: Annotated[float, Field(ge=0)] | None = None
        """What one call costs. A cost budget needs it."""
        readable: Words = Field(default_factory=list)
        """More paths in the home folder that it may read."""
        writable: Words = Field(default_factory=list)
        """Paths outside the candidate's folder that it may change."""

        @model_validator(mode="after")
        def _holds_no_key(self) -> "Command.Params":
            for name, value in re.findall(r"([\w-]+)=['\"]?([\w./~$-]+)", Redactor()(self.command)):
                if SECRET_NAME.search(name) and name.isupper() and could_be_secret(value):
                    raise ValueError(
                        f"the command sets {name}, and a run stores its command. "
                        f"Export {name} before you run hillclimb instead"
                    )
            return self

    @property
    def paid(self) -> bool:
        return bool(self.params.cost_usd)

    def check(self, problem: Problem, budget: Budget) -> None:
        if budget.cost_usd and self.params.cost_usd is None:
            raise ConfigError(
                "A cost budget needs a price, and that of a command is not known. "
                "Give it with --set agent_params.cost_usd=0.05, or budget attempts or time."
            )

    def write(self, attempt: Attempt) -> None:
        self._call(attempt, str(attempt.prompt))
        if (finding := attempt.precheck()) and not _is_unchanged(attempt):
            attempt.log(f"[sent back]\n{finding}")
            with suppress(CallFailed, AgentUnavailable, BudgetSpent):  # the first change stands
                self._call(attempt, f"{attempt.prompt}\n{_CORRECT}\n\n{finding}\n")

    def _call(self, attempt: Attempt, prompt: str) -> None:
        with attempt.paid_call(self.params.cost_usd) if self.paid else nullcontext():
            self._run(attempt, prompt)

    def _run(self, attempt: Attempt, prompt: str) -> None:
        env = {
            **os.environ,
            "HILLCLIMB_OPERATOR": attempt.brief.operator,
            "HILLCLIMB_CANDIDATE_ID": attempt.brief.candidate_id,
            "HILLCLIMB_SOLUTION": str(attempt.folder / attempt.problem.solution),
            "HILLCLIMB_PYTHON": attempt.python,
        }
        finished = attempt.run(
            ["sh", "-c", self.params.command],
            env,
            stdin=prompt,
            readable=[Path("/"), *self._own_files(), *_expanded(self.params.readable)],
            writable=_expanded(self.params.writable),
            hidden=[Path.home()],
        )
        attempt.log(finished.stdout + finished.stderr)
        summaries = _SUMMARY.findall(f"{finished.stderr}\n{finished.stdout}")
        attempt.summary = attempt.summary or "".join(summaries[-1:]).strip()
        failed = finished.exit_code or finished.exceeded
        has_nothing = failed and _is_unchanged(attempt)
        sentence = exit_sentence("The agent's command", finished) if failed else ""
        if failed and not has_nothing:
            attempt.log(f"[{sentence} What it had changed is scored.]")
        if has_nothing and (cure := self._cure(attempt.folder, finished, sentence)):
            attempt.spend(Usage())  # it never reached a model
            raise AgentUnavailable(f"{sentence}\n{cure}")
        attempt.spend(Usage(self.params.cost_usd))
        if has_nothing:
            raise CallFailed(sentence)

    def _cure(self, folder: Path, finished: ProcessResult, sentence: str) -> str | None:
        """For a failure that the next call would have too."""
        script = self._script_left_behind(folder, finished.stderr)
        if script or finished.exit_code in (126, 127):
            return (
                f"It runs in the candidate's folder, so name programs by an absolute "
                f"path{f', as in {script}' if script else ''}. "
                "Correct agent_params.command, and resume."
            )
        return "No attempt is used up. Cure that, and resume." if _OUTAGE.search(sentence) else None

    def _words(self) -> list[str]:
        found = re.findall(r"\"([^\"]+)\"|'([^']+)'|([^\s;|&<>()]+)", self.params.command)
        return ["".join(word) for word in found]

    def _script_left_behind(self, folder: Path, complaint: str) -> Path | None:
        """A file that was not found, as the command names it from the user's folder."""
        for word in self._words():
            # Path's own tests raise for too long a word.
            is_only_here = os.path.isfile(word) and not os.path.exists(folder / word)  # noqa: PTH110, PTH113
            if is_only_here and re.search(rf"{re.escape(word)}.*(No such|not found)", complaint):
                return Path(word).absolute()
        return None

    def _own_files(self) -> list[Path]:
        """In the home folder: the scripts that the command names, and its program's settings."""
        home, words = Path.home(), self._words()
        named = _expanded([word for word in words if word[0] in "/~$"])
        files = [path for path in named if home in path.parents and os.path.isfile(path)]  # noqa: PTH113
        plain = (word for word in words if not re.match(r"\w+=", word))
        program = re.sub(r"[^\w-]", "", Path(next(plain, "")).stem)
        patterns = (f".{program}", f".{program}.*", f".config/{program}") if program else ()
        return [
            *(file if file.parent == home else file.parent for file in files),
            *(path for pattern in patterns for path in home.glob(pattern)),
        ]


def _is_unchanged(attempt: Attempt) -> bool:
    with suppress(SolutionError):
        files = attempt.solution()  # `tool > solution.py` empties the file before the tool fails
        return files == attempt.brief.files or not any(text.strip() for text in files.values())
    return False


def _word(value: object) -> object:
    """YAML reads the programs `true` and `false` as booleans."""
    return str(value).lower() if isinstance(value, bool) else value


def _expanded(paths: list[str]) -> list[Path]:
    return [Path(os.path.expanduser(os.path.expandvars(p))).absolute() for p in paths]  # noqa: PTH111
