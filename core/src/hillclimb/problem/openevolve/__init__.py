"""OpenEvolve's folders and config.yaml, put into our terms here so that nothing else knows them.

`folder` yields the keys of a problem.yaml, `config` yields settings, and `runtime` is the verifier.
"""

from hillclimb.problem.openevolve.config import settings_of
from hillclimb.problem.openevolve.folder import EVALUATOR, key_files, keys_of, note_unread_config

__all__ = ["EVALUATOR", "key_files", "keys_of", "note_unread_config", "settings_of"]
