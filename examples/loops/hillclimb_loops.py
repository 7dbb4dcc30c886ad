from hillclimb.sdk import Candidate, FeatureDimension, SearchState, Settings


class Loops(FeatureDimension):
    """How many loops the solution has."""

    class Params(Settings):
        keywords: tuple[str, ...] = ("for", "while")
        """The words that start a loop."""

    def extract(self, candidate: Candidate, state: SearchState) -> float | None:
        return sum(word in self.params.keywords for word in candidate.code.split())
