"""From a model's reply to the solution's new files: all of the change, or none of it."""

import re
from dataclasses import dataclass
from itertools import chain
from pathlib import PurePosixPath

from hillclimb.sdk import Files, Problem, StoredFiles, edit_outside_blocks
from hillclimb_agents.edits import NotFound, apply_edit
from hillclimb_agents.reasoning import without_reasoning
from hillclimb_agents.reply import Edit, Fence, InvalidReply, Reply, is_document, parse_reply
from hillclimb_agents.rewrites import (
    check_no_omission,
    check_not_fragment,
    choose_fence,
    into_blocks,
    is_python,
)
from hillclimb_agents.summary import SUMMARY_LINE, summary_of

_BOM = "\ufeff"
_LONE_PATH = re.compile(
    r"(?://)?[\s#*`>=-]*(?:\d\. )?"
    r"(?:(?:new )?(?:file|path)(?:name)?:?[ *`]+|\w+[: ](?:title=)?\"?)??"
    r"(?P<path>[\w.@+/-]*\w\.[A-Za-z]\w*|[\w./-]+/[\w-]+|Makefile)[\s*`\":<=]*(?:\(new.*\):?)?",
    re.I,
)


@dataclass(frozen=True)
class Change:
    files: Files  # only those that differ
    summary: str | None


@dataclass(frozen=True)
class Changes:
    problem: Problem
    files: Files
    shown: dict[str, bool]  # the files that the model saw, and whether it saw all of each

    def made_by(self, text: str, *, is_repeat: bool = False) -> Change:
        """Raises InvalidReply. A model that repeats a doubtful rewrite is taken to mean it."""
        reply = self._parsed(text)
        edits, old = reply.edits, self._text
        new = self._edit(edits)
        for path, options in self._by_file(reply.fences, guess=not edits).items():
            fence = choose_fence(options, path, old(path))
            # Beside edits, a fence may only show their result, or quote another file.
            if fence and path not in new and not (edits and fence.text in old(path)):
                new[path] = self._rewritten(path, fence.text, is_repeat)
        if not new:
            raise InvalidReply("The reply has neither an edit nor a file in a code fence.")
        changed = {path: text for path, text in new.items() if _lines(text) != _lines(old(path))}
        if not changed:
            raise InvalidReply("The reply leaves the code as it is.")
        for path in changed.keys() - self.shown.keys():
            self._check_new_path(path, changed)
        files = {path: _as_saved(text, self.files.get(path, "")) for path, text in changed.items()}
        if not is_repeat:  # the second time, the runner fails the candidate for it
            result = StoredFiles.of(self.files).edited(files)
            if violation := edit_outside_blocks(self.problem.baseline_files, result):
                raise InvalidReply(violation)
        return Change(files, summary_of("\n".join(reply.prose)))

    def after(self, change: Change) -> "Changes":
        """For a reply to the code as that change left it."""
        written = {path: self.shown.get(path, path not in self.files) for path in change.files}
        return Changes(
            self.problem, StoredFiles.of(self.files).edited(change.files), self.shown | written
        )

    def _text(self, path: str) -> str:
        return _plain(self.files.get(path, ""))

    def _parsed(self, text: str) -> Reply:
        path = self.problem.solution
        start = "" if self.problem.solution_is_folder else self._text(path)
        is_prose = is_document(path) or (path.endswith(".txt") and "```" in start)
        reply = parse_reply(text, for_document=is_prose)
        if is_prose and reply.fences and reply.prose[:1] == _lines(start)[:1] != []:
            raise InvalidReply(f"Put all of {path} in one code fence, ````.")
        if path.endswith(".py") and not (reply.edits or reply.fences):
            code = without_reasoning(text).strip("\n")
            summary = SUMMARY_LINE.match(code)
            if is_python(code := code[summary.end() :] if summary else code):
                fence = Fence([], "", code.split("\n"), closed=True)
                return Reply(fences=[fence], prose=[summary[0]] if summary else [])
        return reply

    def _check_new_path(self, path: str, changed: Files) -> None:
        paths = [*self.files, *changed]
        if clash := {str(above) for above in PurePosixPath(path).parents}.intersection(paths):
            raise InvalidReply(f"{min(clash)} cannot be both a file and a folder.")
        if any(other.startswith(f"{path}/") for other in paths):
            raise InvalidReply(f"{path} cannot be both a file and a folder.")

    def _edit(self, edits: list[Edit]) -> dict[str, str]:
        files: dict[str, str] = {}
        previous: list[str] = []
        made = []
        for edit in edits:
            named = self._named(edit.labels)
            if (change := (named, edit.search, edit.replace)) in made:  # said again, as a summary
                continue
            made.append(change)
            if named:
                path, text = named, apply_edit(edit, named, files.get(named, self._text(named)))
            else:
                path, text = self._edit_unnamed(edit, files, previous)
            files[path], previous = text, [path]
        return files

    def _edit_unnamed(self, edit: Edit, files: Files, previous: list[str]) -> tuple[str, str]:
        """An edit with no path goes on in the same file, or in the only one that has its lines."""
        errors = []
        for paths in (previous, list(self.shown)):
            results = []
            for path in paths:
                text = files.get(path, self._text(path))
                try:
                    results.append((path, apply_edit(edit, path, text)))
                except NotFound as error:
                    errors.append(error)
            if len(results) == 1:
                return results[0]
        raise errors[0] if previous and errors else InvalidReply("An edit does not name its file.")

    def _by_file(self, fences: list[Fence], *, guess: bool) -> dict[str, list[Fence]]:
        by_file: dict[str, list[Fence]] = {}
        for fence in fences:
            comment = [line for line in fence.lines[:1] if line.startswith(("# ", "// "))]
            first = fence.lines[0].strip(" `:")
            if first in self.files or first == self.problem.solution:
                fence.labels.append(fence.lines.pop(0))
            if path := self._named([*comment, *fence.labels]):
                by_file.setdefault(path, []).append(fence)
        if fences and guess and not by_file:
            if len(self.files) != 1:
                raise InvalidReply("Put each file's path on the line before its code fence.")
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
            names = [word.removeprefix("./") for word in words]
            known = {path for name in names for path in self._ending_in(name, is_lone=bool(lone))}
            if len(known) == 1:
                return known.pop()
            start = r"[\w.-]+" if root == "." else re.escape(root)
            quoted = re.findall(rf"`({start}/[\w./@+-]+)`", label)
            if not known and (lone or len(quoted) == 1):
                return self._new_path(lone["path"] if lone else quoted[0])
        return None

    def _ending_in(self, name: str, *, is_lone: bool) -> list[str]:
        """A short name means a file that the model saw: a repository has many of most names."""
        exact = [path for path in (name, f"{self.problem.solution}/{name}") if path in self.files]
        paths = self.shown if self.problem.solution == "." or not is_lone else self.files
        return exact[:1] or [path for path in paths if path.endswith(f"/{name}")]

    def _new_path(self, name: str) -> str:
        root = PurePosixPath(self.problem.solution)
        path = PurePosixPath(name) if PurePosixPath(name).is_relative_to(root) else root / name
        if {"..", ".git"} & {*path.parts} or root not in path.parents or len(name.encode()) > 200:
            raise InvalidReply(f"{name} is not a file in {root}/, where the solution must be.")
        return str(path)

    def _rewritten(self, path: str, new: str, is_repeat: bool) -> str:
        old = self._text(path)
        if spliced := into_blocks(new, old):
            new = spliced
        elif old.strip() and not self.shown.get(path):
            raise InvalidReply(f"You have not seen all of {path}, so change it by edits.")
        check_no_omission(new, old, path)
        if not is_repeat:
            check_not_fragment(new, old, path, self._is_used)
        return new

    def _is_used(self, name: str) -> bool:
        """Whether the task or one of its scripts names a function. In a folder, any file may."""
        problem = self.problem
        if problem.solution_is_folder:
            return True
        scripts = (path.read_text(errors="replace") for path in problem.folder.glob("*.py"))
        texts = chain([problem.description, problem.contract], scripts)
        return any(re.search(rf"(?<!def )\b{name}\b", text) for text in texts)


def _plain(text: str) -> str:
    return text.removeprefix(_BOM).replace("\r\n", "\n")


def _as_saved(text: str, original: str) -> str:
    """With the line ends and the byte order mark that the file had."""
    if 2 * original.count("\r\n") > original.count("\n"):
        text = text.replace("\n", "\r\n")
    return _BOM + text if original.startswith(_BOM) else text


def _lines(text: str) -> list[str]:
    return [line.rstrip() for line in text.split("\n") if line.strip()]
