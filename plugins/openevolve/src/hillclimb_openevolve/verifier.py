"""The core's verifier, with what the adapter must know in order to copy the folder."""

import json
from itertools import islice
from typing import Literal

from hillclimb.sdk import Files, Measurement, Verifier

_MOST_PATHS = 200  # because they are passed in the environment


class CopyingVerifier(Verifier):
    def run_once(
        self, files: Files, replicate: int, split: Literal["validation", "holdout"]
    ) -> Measurement:
        """Copying a note that the user has changed would count as reading it, and stop the run."""
        changed = self.problem.pin.watched.values() if self.problem.pin else ()
        self.environment["HILLCLIMB_NOT_TO_COPY"] = json.dumps([*islice(changed, _MOST_PATHS)])
        return super().run_once(files, replicate, split)
