"""From a model's reply to the solution's new files: all of the change, or none of it."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath

from hillclimb.sdk import Files, Problem, edit_outside_blocks
from hillclimb_agents.edits import NotFound, apply_edit
from hillclimb_agents.reply import Edit, Fence, Unusable, pieces, without_reasoning
from hillclimb_agents.rewrites import check_whole, into_blocks, is_python, likeliest

CUT_OFF = "The reply was cut off at the token limit. Be brief, and make a smaller change by edits."

_BOM = "\ufeff"
_LONE_PATH = re.compile(
    r"(?://)?[\s#*`>=-]*(?:\d\. )?"
    r"(?:(?:new )?(?:file|path)(?:name)?:?[ *`]+|\w+[: ](?:title=)?\"?)??"
    r"(?P<path>[\w.@+/-]*\w\.[A-Za-z]\w*|[\w./-]+/[\w-]+|Makefile)[\s*`\":<=]*(?:\(new.*\):?)?",
    re.I,
)


@dataclass(frozen=True)
class Changes:
    problem: Problem
    files: Files
    shown: dict[str, bool]  # the files that the model saw, and whether it saw all of each

    def made_by(self, reply: str, *, cut_off: bool = False, insisted: bool = False) -> Files:
        """The files that differ afterwards. Raises Unusable."""
        old = {path: _plain(text) for path, text in self.files.items()}
        try:
            found = pieces(reply)
        except Unusable as error:
            raise Unusable(CUT_OFF) if cut_off else error from None
        edits = [piece for piece in found if isinstance(piece, Edit)]
        fences = [piece for piece in found if isinstance(piece, Fence)]
        # More edits or files may have been on their way. One whole file is a whole change.
        is_whole = fences and not edits and all(fence.closed for fence in fences)
        if cut_off and (self.problem.solution_is_folder or not is_whole):
            raise Unusable(CUT_OFF)
        bare = without_reasoning(reply)
        if not found and self.problem.solution.endswith(".py") and is_python(bare):
            fences = [Fence([], "", bare.split("\n"), closed=True)]

        new = dict(old)
        edited = self._edit(new, edits)
        for path, options in self._by_file(fences, guess=not edits).items():
            fence = likeliest(options, path, old.get(path, ""), list(old.values()))
            # Beside edits, a fence may only show their result, or quote another file.
            if fence and path not in edited and not (edits and fence.text in old.get(path, "")):
                new[path] = self._rewritten(path, old.get(path, ""), fence.text, insisted)
                edited.add(path)
        if not edited:
            raise Unusable("The reply has neither an edit nor a file in a code fence.")
        changed = {p: text for p, text in new.items() if _lines(text) != _lines(old.get(p, ""))}
        if not changed:
            raise Unusable(CUT_OFF if cut_off else "The reply leaves the code as it is.")
        if clash := {*new} & {str(above) for path in new for above in PurePosixPath(path).parents}:
            raise Unusable(f"{min(clash)} cannot be both a file and a folder.")
        if not insisted and (trespass := edit_outside_blocks(self.problem.baseline_files, new)):
            raise Unusable(trespass)  # the second time, the runner fails the candidate for it
        return {path: _as_saved(text, self.files.get(path, "")) for path, text in changed.items()}

    def _edit(self, files: dict[str, str], edits: list[Edit]) -> set[str]:
        edited: list[str] = []
        made = []
        for edit in edits:
            named = self._named(edit.labels)
            if (change := (named, edit.search, edit.replace)) in made:  # said again, as a summary
                continue
            made.append(change)
            if named:
                path, text = named, apply_edit(edit, named, files.get(named, ""))
            else:
                path, text = self._wherever(edit, files, edited[-1:])
            files[path] = text
            edited.append(path)
        return set(edited)

    def _wherever(self, edit: Edit, files: Files, previous: list[str]) -> tuple[str, str]:
        """An edit with no path goes on in the same file, or in the only one that has its lines."""
        errors = []
        for paths in (previous, list(self.shown)):
            results = []
            for path in paths:
                try:
                    results.append((path, apply_edit(edit, path, files[path])))
                except NotFound as error:
                    errors.append(error)
            if len(results) == 1:
                return results[0]
        raise errors[0] if previous and errors else Unusable("An edit does not name its file.")

    def _by_file(self, fences: list[Fence], *, guess: bool) -> dict[str, list[Fence]]:
        by_file: dict[str, list[Fence]] = {}
        for fence in fences:
            comment = [line for line in fence.lines[:1] if line.startswith(("# ", "// "))]
            if fence.lines[0].strip(" `:") in {*self.files, self.problem.solution}:
                fence.labels.append(fence.lines.pop(0))
            if path := self._named([*comment, *fence.labels]):
                by_file.setdefault(path, []).append(fence)
        if fences and guess and not by_file:
            if len(self.files) != 1:
                raise Unusable("Put each file's path on the line before its code fence.")
            return dict.fromkeys(self.files, fences)
        return by_file

    def _named(self, labels: list[str]) -> str | None:
        """The file that the nearest of these lines names."""
        root = self.problem.solution
        if not self.problem.solution_is_folder:
            return root
        for label in (label[-300:] for label in reversed(labels)):
            lone = _LONE_PATH.fullmatch(label)
            words = [lone["path"]] if lone else re.findall(r"[\w./@+-]*\w", label)
            known = {path for word in words for path in self._ending_in(word.removeprefix("./"))}
            if len(known) == 1:
                return known.pop()
            quoted = re.findall(rf"`({re.escape(root)}/[\w./@+-]+)`", label)
            if not known and (lone or len(quoted) == 1):
                return self._new_path(lone["path"] if lone else quoted[0])
        return None

    def _ending_in(self, name: str) -> list[str]:
        exact = [path for path in (name, f"{self.problem.solution}/{name}") if path in self.files]
        return exact[:1] or [path for path in self.files if path.endswith(f"/{name}")]

    def _new_path(self, name: str) -> str:
        root = PurePosixPath(self.problem.solution)
        path = PurePosixPath(name) if PurePosixPath(name).is_relative_to(root) else root / name
        if ".." in path.parts or root not in path.parents or len(name.encode()) > 200:
            raise Unusable(f"{name} is not a file in {root}/, where all of the solution must be.")
        return str(path)

    def _rewritten(self, path: str, old: str, new: str, insisted: bool) -> str:
        if spliced := into_blocks(new, old):
            new = spliced
        elif old.strip() and not self.shown.get(path):
            raise Unusable(f"You have not seen all of {path}, so change it by edits.")
        check_whole(new, old, path, insisted=insisted)
        return new


def _plain(text: str) -> str:
    return text.removeprefix(_BOM).replace("\r\n", "\n")


def _as_saved(text: str, original: str) -> str:
    """With the line ends and the byte order mark that the file had."""
    if 2 * original.count("\r\n") > original.count("\n"):
        text = text.replace("\n", "\r\n")
    return _BOM + text if original.startswith(_BOM) else text


def _lines(text: str) -> list[str]:
    return [line.rstrip() for line in text.split("\n") if line.strip()]
