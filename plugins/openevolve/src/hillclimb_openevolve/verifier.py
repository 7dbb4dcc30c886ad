"""The core's verifier, with what the adapter must know in order to copy the folder."""

import json
from typing import Literal

from hillclimb.sdk import Files, Measurement, Verifier

_MOST_PATHS = 200  # because they are passed in the environment


class CopyingVerifier(Verifier):
    def run_once(
        self, files: Files, replicate: int, split: Literal["validation", "holdout"]
    ) -> Measurement:
        """Names the files that the core is watching, since to copy one would count as reading it.

        They are the notes that the user has changed, and at first the initial program.
        """
        problem = self.problem
        watched = [*problem.pin.watched.values()][:_MOST_PATHS] if problem.pin else []
        if files == self.prove_with:
            watched.append(str(problem.baseline_path))
        self.environment["HILLCLIMB_NOT_TO_COPY"] = json.dumps(watched)
        return super().run_once(files, replicate, split)
