"""What the page reads only when a candidate is opened: its facts, its files and its prompt."""

import json
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from itertools import chain, zip_longest
from typing import Any, NamedTuple
from uuid import uuid4

import msgspec

from hillclimb.sdk import (
    MANY_FILES,
    Candidate,
    RunFolder,
    RunReader,
    StoredFiles,
    changed_paths,
    lineage,
)

LEADERS = 25  # of each kind: a run's top candidates, its newest, and the winner's nearest ancestors


class File(NamedTuple):
    """A file of a candidate, with the numbers of its texts. None means that there is none."""

    path: str
    text: int | None
    baseline_text: int | None  # with MANY_FILES, where only the changed ones are listed


class Texts:
    """Each text has a number, by which the page asks for it. Nothing is read until then."""

    def __init__(self) -> None:
        self.id = uuid4().hex  # the numbers mean nothing to another instance
        self._numbers: dict[Hashable, int] = {}
        self._sources: list[Callable[[], object]] = []

    def __len__(self) -> int:
        return len(self._sources)

    def read(self, number: int) -> object:
        return self._sources[number]()

    def facts(self, reader: RunReader, candidate: Candidate) -> int:
        """The page keeps what it has read, so a candidate that has changed gets a new number."""
        key = (reader, candidate.position, candidate.status, candidate.seconds, candidate.summary)
        return self._number(key, partial(self._facts, reader, candidate))

    def by_interest(self, readers: Sequence[RunReader]) -> Iterator[int]:
        """Every number, the most wanted first, for a file that cannot hold them all."""
        leaders = _in_turn([_leaders(reader) for reader in readers], readers)
        for reader, candidate in leaders:
            for member in (candidate, *_parent(reader, candidate)):
                yield self.facts(reader, member)
                yield from self._code(reader, member)
            yield from self._prompt(reader, candidate)
        everyone = _in_turn([_by_merit(reader) for reader in readers], readers)
        yield from (self.facts(*pair) for pair in everyone)
        yield from chain.from_iterable(self._code(*pair) for pair in everyone)
        yield from chain.from_iterable(self._prompt(*pair) for pair in everyone)

    def _facts(self, reader: RunReader, candidate: Candidate) -> dict[str, Any]:
        return {
            "summary": candidate.summary,
            "agent": candidate.agent,
            "reason": candidate.reason,
            "note": candidate.climber_meta,
            "metrics": candidate.metrics,
            "instances": candidate.instance_scores,
            "measurements": candidate.measurements,
            "error": candidate.error,
            "feedback": candidate.feedback,
            "tokens": (candidate.usage.input_tokens, candidate.usage.output_tokens),
            "file_count": len(candidate.files),
            "files": self._files(reader, candidate),
            "prompt": next(self._prompt(reader, candidate), None),
        }

    def _files(self, reader: RunReader, candidate: Candidate) -> list[File]:
        own, baseline = self._numbering(candidate), reader.run.baseline
        if baseline is None or len(baseline.files) <= MANY_FILES or not candidate.code_hash:
            return [File(path, own(path), None) for path in candidate.files]
        paths, original = changed_paths(baseline.files, candidate.files), self._numbering(baseline)
        return [File(path, own(path), original(path)) for path in paths]

    def _code(self, reader: RunReader, candidate: Candidate) -> Iterator[int]:
        for file in self._files(reader, candidate):
            yield from (text for text in (file.text, file.baseline_text) if text is not None)

    def _numbering(self, candidate: Candidate) -> Callable[[str], int | None]:
        """By hash, so that a file which many candidates share is read and stored once."""
        hashes = StoredFiles.of(candidate.files).hashes
        return lambda path: (
            self._number(hashes[path], partial(_exact, candidate, path)) if path in hashes else None
        )

    def _prompt(self, reader: RunReader, candidate: Candidate) -> Iterator[int]:
        """Its number, if there is one."""
        key = (reader, candidate.position)
        if (
            key in self._numbers
            or RunFolder(reader.run_dir).prompt(candidate.candidate_id).exists()
        ):
            yield self._number(key, partial(reader.prompt, candidate.candidate_id))

    def _number(self, key: Hashable, source: Callable[[], object]) -> int:
        number = self._numbers.setdefault(key, len(self._sources))
        if number == len(self._sources):
            self._sources.append(source)
        return number


def _exact(candidate: Candidate, path: str) -> msgspec.Raw:
    """Bytes that are not UTF-8 are lone surrogates, which only `json` will write."""
    return msgspec.Raw(json.dumps(candidate.files[path]))


def _parent(reader: RunReader, candidate: Candidate) -> list[Candidate]:
    return [reader.journal.get(candidate.parent_id)] if candidate.parent_id else []


def _leaders(reader: RunReader) -> list[Candidate]:
    journal = reader.journal
    return [
        *filter(None, [reader.run.baseline]),
        *list(lineage(journal, reader.best))[:LEADERS],
        *journal.ranked_candidates()[:LEADERS],
        *journal.finished_candidates()[-LEADERS:],
    ]


def _by_merit(reader: RunReader) -> list[Candidate]:
    """Parents first, since each serves many diffs. Then the newest: neighbours compress well."""
    journal = reader.journal
    winners = set(lineage(journal, reader.best))
    return sorted(
        reader.candidates,
        key=lambda c: (c not in winners, not journal.children(c.candidate_id), -c.position),
    )


def _in_turn(
    lists: Sequence[list[Candidate]], readers: Sequence[RunReader]
) -> list[tuple[RunReader, Candidate]]:
    """One candidate of each run in turn, so that no run takes all the room."""
    return [
        (reader, candidate)
        for row in zip_longest(*lists)
        for reader, candidate in zip(readers, row, strict=True)
        if candidate
    ]
