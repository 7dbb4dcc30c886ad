"""What the page reads only when a candidate is opened: its facts, its files and its prompt."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from itertools import chain, zip_longest
from typing import Any

from hillclimb.history.candidate import Candidate
from hillclimb.history.files import StoredFiles, wellformed
from hillclimb.history.layout import RunFolder
from hillclimb.sdk import RunReader
from hillclimb.views.family import lineage

LEADERS = 25  # of each kind: a run's top candidates, its newest, and the winner's nearest ancestors


class Texts:
    """Each text has a number, by which the page asks for it. Nothing is read until then."""

    def __init__(self) -> None:
        self._numbers: dict[Hashable, int] = {}
        self._sources: list[Callable[[], object]] = []

    def __len__(self) -> int:
        return len(self._sources)

    def read(self, number: int) -> object:
        return self._sources[number]()

    def facts(self, reader: RunReader, candidate: Candidate) -> int:
        key = (reader, candidate.position, candidate.status)
        return self._number(key, partial(self._facts, reader, candidate))

    def by_interest(self, readers: Sequence[RunReader]) -> Iterator[int]:
        """Every number, the most wanted first, for a file that cannot hold them all."""
        leaders = _in_turn([_leaders(reader) for reader in readers], readers)
        for reader, candidate in leaders:
            yield self.facts(reader, candidate)
            yield from self._files(reader, candidate).values()
            if candidate.parent_id:
                parent = reader.run.journal.get(candidate.parent_id)
                yield self.facts(reader, parent)
                yield from self._files(reader, parent).values()
            yield from self._prompt(reader, candidate)
        everyone = _in_turn([_by_merit(reader) for reader in readers], readers)
        yield from (self.facts(*pair) for pair in everyone)
        yield from chain.from_iterable(self._files(*pair).values() for pair in everyone)
        yield from chain.from_iterable(self._prompt(*pair) for pair in everyone)

    def _facts(self, reader: RunReader, candidate: Candidate) -> dict[str, Any]:
        return {
            "reason": candidate.reason,
            "note": candidate.climber_meta,
            "metrics": candidate.metrics,
            "instances": candidate.instance_scores,
            "measurements": candidate.measurements,
            "error": candidate.error,
            "feedback": candidate.feedback,
            "tokens": (candidate.usage.input_tokens, candidate.usage.output_tokens),
            "files": list(self._files(reader, candidate).items()),
            "prompt": next(self._prompt(reader, candidate), None),
        }

    def _files(self, reader: RunReader, candidate: Candidate) -> dict[str, int]:
        def text(path: str) -> str:
            return wellformed(candidate.files[path])

        # By hash, so that a file which many candidates share is read and stored once.
        hashes = candidate.files.hashes if isinstance(candidate.files, StoredFiles) else {}
        return {path: self._number(hashes[path], partial(text, path)) for path in hashes}

    def _prompt(self, reader: RunReader, candidate: Candidate) -> Iterator[int]:
        """Its number, if there is one."""
        path = RunFolder(reader.run_dir).prompt(candidate.candidate_id)
        if path.is_file():
            yield self._number(str(path), partial(reader.prompt, candidate.candidate_id))

    def _number(self, key: Hashable, source: Callable[[], object]) -> int:
        number = self._numbers.setdefault(key, len(self._sources))
        if number == len(self._sources):
            self._sources.append(source)
        return number


def _leaders(reader: RunReader) -> list[Candidate]:
    journal = reader.run.journal
    return [
        *list(lineage(journal, journal.best_candidate()))[:LEADERS],
        *journal.ranked_candidates()[:LEADERS],
        *journal.finished_candidates()[-LEADERS:],
    ]


def _by_merit(reader: RunReader) -> list[Candidate]:
    """Parents first, since each serves many diffs. Then the newest: neighbours compress well."""
    journal = reader.run.journal
    winners = set(lineage(journal, journal.best_candidate()))
    return sorted(
        journal.candidates.values(),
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
