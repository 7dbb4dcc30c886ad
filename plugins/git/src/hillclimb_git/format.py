"""A recipe and a copy of a repository, in hillclimb's terms."""

from pathlib import Path

from hillclimb.sdk import Config, Document, ProblemFormat, Verifier, Workspace

from .recipe import MARKER, RECIPE, TREE, Recipe

DRAFT = (
    "Apply one new idea to the baseline, which differs from the drafts already tried. Start from "
    "where the time goes, change the existing code, and keep all of its behaviour."
)
MOST_PATTERNS = 40  # in a prompt
SLOWDOWN = 10  # a benchmark that takes this many times as long as the baseline's is ended
SHORTEST_LIMIT = 30  # seconds


class Repository(ProblemFormat):
    """The problem folder that `hillclimb optimize` makes inside a run."""

    portable = False  # it runs in the environment of the user

    def recognizes(self, folder: Path) -> bool:
        return (folder / MARKER).is_file() and (folder / TREE).is_dir()

    def problem_keys(self, folder: Path, overrides: Document) -> Document:
        recipe = Recipe.read(folder)
        keys = {
            "problem_id": Path(recipe.repository).name,
            "metric": recipe.metric or "seconds",
            "higher_is_better": recipe.goal == "max",
            "task": _task(recipe),
            "draft": DRAFT,
            "solution": "./",
            "baseline": TREE,
            "edit": recipe.edit,
            "verifier": ["sh", "-c", "exit 1"],  # never run, as the format has its own
            "output_artifacts": [],
            "ignore": [RECIPE],
            "run_alone": True,
        }
        if recipe.python.executable:
            keys["python"] = recipe.python.executable
        if recipe.expected and not recipe.metric:
            keys["time_limit_s"] = max(SHORTEST_LIMIT, round(SLOWDOWN * recipe.expected.seconds))
        return Document(keys, {(): str(folder / RECIPE)})

    def secret_files(self, folder: Path) -> list[Path]:
        """Without this, an editable install would show agents the repository's ignored files."""
        recipe = Recipe.read(folder)
        originals = (Path(recipe.repository, path) for path in (".env", *recipe.python.roots))
        return [folder / RECIPE, *originals]

    def readable_files(self, folder: Path) -> list[Path]:
        recipe = Recipe.read(folder)
        linked = (Path(recipe.repository, path) for path in recipe.linked)
        return [*linked, *map(Path, (*recipe.readable, *recipe.python.folders))]

    def verifier(self, workspace: Workspace) -> Verifier:
        from .verifier import RepositoryVerifier

        return RepositoryVerifier(workspace)

    def refresh(self, folder: Path, config: Config) -> None:
        from .preparation import take_up_changes

        take_up_changes(folder, config)


def _task(recipe: Recipe) -> str:
    name = Path(recipe.repository).name
    aim = f"Make the benchmark of the repository {name} run faster."
    score = "The score is its elapsed time, and what it prints must stay the same, timings aside."
    if recipe.metric:
        verb = "Raise" if recipe.goal == "max" else "Lower"
        aim = f"{verb} the `{recipe.metric}` that the benchmark of the repository {name} prints."
        score = f"The score is the last `{recipe.metric}` in its output."
    steps = {
        "build": "builds it, and is not timed.",
        "test": "runs the tests, which must all pass.",
        "bench": f"is the benchmark. {score}",
    }
    commands = (
        f"- `{command.replace(f'{recipe.repository}/', '')}` {steps[step]}"
        for step, command in recipe.commands.items()
    )
    allowed = [f"`{pattern}`" for pattern in recipe.edit if pattern[0] != "!"]
    barred = [f"`{pattern[1:]}`" for pattern in recipe.edit if pattern[0] == "!"]
    but = f", but not {', '.join(barred[:MOST_PATTERNS])}" if barred else ""
    paragraphs = [
        f"{aim} The change is for its maintainers to merge: it must be correct for every input, "
        "keep the public interface, and be in the style of the code around it. Do not special-case "
        "the benchmark's inputs.",
        "Your folder is a copy of the repository, without git. Each candidate is judged by these "
        "commands, at the root of a fresh copy:\n" + "\n".join(commands),
        f"You may change or add files that match {', '.join(allowed[:MOST_PATTERNS])}{but}. "
        "Changes to any other file are dropped. Leave no scratch files.",
    ]
    if recipe.python.roots:
        path = ":".join(f"$PWD/{root}".removesuffix("/.") for root in recipe.python.roots)
        paragraphs.append(
            f'To run them yourself, first `export PYTHONPATH="{path}"`, or Python will import the '
            f"installed package in place of your copy. The interpreter is "
            f"{recipe.python.executable}."
        )
    return "\n\n".join(paragraphs)
