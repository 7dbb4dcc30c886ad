"""The keys of `problem.yaml`. Paths are relative to its folder."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, StrictBool, model_validator

from hillclimb.settings.config import Duration, one_or_many
from hillclimb.settings.model import Settings

Words = Annotated[list[str], BeforeValidator(one_or_many)]


class UnitTests(Settings):
    model_config = Settings.model_config | {"coerce_numbers_to_str": True}

    root: str
    """The folder of tests, which `{tests}` names a copy of."""
    command: Annotated[Words, Field(min_length=1)]
    """The command that runs them. If it fails, so does the candidate."""


class Evaluation(Settings):
    n_replicates: int = Field(1, ge=1, le=1000)
    """Verifier runs in one measurement. All must pass, and their median counts."""


class Report(Settings):
    enabled: bool = True
    """Whether the result's `report` is shown to the agent."""


class ProblemSpec(Settings):
    model_config = Settings.model_config | {"coerce_numbers_to_str": True}

    metric: str
    """The score's name."""
    higher_is_better: StrictBool
    """The score's direction."""
    problem_id: str | None = None
    """The problem's name; by default its folder's."""
    description: str | None = None
    """The file that states the task; by default `description.md`, if it is there."""
    task: str = ""
    """The task as text, which comes before the description's file."""
    contract: str | None = None
    """The file that says what a solution must provide; by default `contract.md`, if it is there."""
    draft: str = ""
    """What a draft is asked to do, in place of writing a new solution."""
    solution: str = "solution.py"
    """The file that is improved or, with a slash at its end, the folder; `./` for a project."""
    edit: Words = Field(default_factory=list)
    """In a project, the files that may change, as patterns like those of .gitignore."""
    baseline: Annotated[float | str | None, Field(union_mode="left_to_right")] = None
    """The file or folder to start from, or only a score to beat."""
    baseline_files: dict[str, str] = Field(default_factory=dict)
    """Without a baseline: outputs by name, for `verify` to score and a fruitless run to ship."""
    verifier: Annotated[Words, Field(min_length=1)] = Field(default_factory=lambda: ["verifier.sh"])
    """One step: the command that runs the solution and writes the result."""
    build: Words = Field(default_factory=list)
    """A command before `run` or `verifier`, outside `time_limit_s` and `HILLCLIMB_RUN_SECONDS`."""
    run: Words = Field(default_factory=list)
    """Two steps, the first: the command that runs the solution; by default Python on it."""
    score: Words = Field(default_factory=list)
    """Two steps, the second: the command that checks what the first left, and writes the result."""
    verifier_params: dict[str, Any] = Field(default_factory=dict)
    """Settings for the verifier, which it finds as JSON in `HILLCLIMB_VERIFIER_PARAMS`."""
    unit_tests: UnitTests | None = None
    """Tests that a candidate must pass after the verifier."""
    evaluation: Evaluation = Field(default_factory=Evaluation)
    report: Report = Field(default_factory=Report)
    time_limit_s: Duration | None = None
    """Seconds for the one step, or for the first of two."""
    private: Words = Field(default_factory=list)
    """Paths that only `score` can read."""
    holdout: bool = False
    """Whether there is a hidden split, on which the final best and the baseline are scored."""
    holdout_inputs: Words = Field(default_factory=list)
    """Paths that can be read only on the hidden split."""
    data_dir: str | None = None
    """The target of the `data` link; by default `data/`, or else the problem's folder."""
    readable: Words = Field(default_factory=list)
    """Paths outside the problem's folder that its programs may read, such as a library's."""
    ignore: Words = Field(default_factory=list)
    """Files that no score depends on and that may change, as patterns like those of .gitignore."""
    output_artifacts: Words = Field(default_factory=lambda: ["submission.csv"])
    """Files and folders that a solution writes, and that are kept with the best one."""
    allow_internet_during_solution: bool = False
    """Whether the verifier and the solution may use the network."""
    pass_env: Words = Field(default_factory=list)
    """Environment variables to pass to the verifier and the solution, beyond the allow-list."""
    python: str | None = None
    """The interpreter that `HILLCLIMB_PYTHON` names; by default hillclimb's own."""
    requirements: str | None = None
    """A pip requirements file. Solutions and the verifier then get an environment of their own."""
    run_alone: bool = False
    """For timings: only one verifier runs on a machine at a time."""
    chart_baselines: dict[str, float] = Field(default_factory=dict)
    """Reference lines: scores by label."""

    @model_validator(mode="after")
    def _keys_fit_together(self) -> Any:
        for key in ("run", "private", "holdout_inputs"):
            if getattr(self, key) and not self.score:
                raise ValueError(f"`{key}` belongs to the two-step form, so add `score`")
        if self.edit and self.solution not in (".", "./"):
            raise ValueError("`edit` belongs to a project, so write `solution: ./`")
        if self.holdout_inputs and not self.holdout:
            raise ValueError("`holdout_inputs` needs `holdout: true`")
        return self
