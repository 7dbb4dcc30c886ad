"""One line that says what an edit changed, for people and for the prompts of other agents."""

from .program import Program
from .trials import compare

_MOST_NUMBERS = 3
_CODE_SIZE = 50  # characters of each piece that is quoted


def summarize(before: Program, after: Program) -> str:
    change = compare(before, after)
    if len(change.numbers) > 1:
        shown = change.numbers[:_MOST_NUMBERS]
        steps = ", ".join(f"{before.value(i)} to {after.value(i)}" for i in shown)
        rest = ", ..." if len(change.numbers) > len(shown) else ""
        return f"Changed {len(change.numbers)} numbers: {steps}{rest}"
    old = _code(before, change.start, change.before_end)
    new = _code(after, change.start, change.after_end)
    line = _line(before, change.start)
    if change.numbers:
        return f"Changed {before.value(change.start)} to {after.value(change.start)} in `{line}`"
    if not old:
        return f"Added `{new}` to `{line}`"
    if not new:
        return f"Removed `{old}`" + ("" if old == line else f" from `{line}`")
    return f"Replaced `{old}` with `{new}`" + ("" if old == line else f" in `{line}`")


def _code(program: Program, start: int, end: int) -> str:
    tokens = [token for token in program.tokens[start:end] if token.text != "\n"]
    if not tokens:
        return ""
    path = tokens[0].place[0]
    last = [token for token in tokens if token.place[0] == path][-1]
    text = " ".join(program.sources[path].text[tokens[0].start : last.end].split())
    return text if len(text) <= _CODE_SIZE else f"{text[: _CODE_SIZE - 3]}..."


def _line(program: Program, index: int) -> str:
    place = program.tokens[min(index, len(program.tokens) - 1)].place
    indexes = [i for i, token in enumerate(program.tokens) if token.place == place]
    return _code(program, indexes[0], indexes[-1] + 1)
