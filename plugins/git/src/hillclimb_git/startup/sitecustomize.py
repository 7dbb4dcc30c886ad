"""Profiles each Python process that has this folder on its module path.

It runs in the user's interpreter, which may be older than ours.
"""

import atexit
import cProfile
import json
import os
import sys


def _save() -> None:
    _profile.disable()
    functions = [
        (
            code.co_filename,
            code.co_firstlineno,
            code.co_name,
            e.callcount,
            e.inlinetime,
            e.totaltime,
        )
        for e in _profile.getstats()
        if not isinstance(code := e.code, str)
    ]
    files = [vars(m).get("__file__") for m in list(sys.modules.values()) if type(m) is type(sys)]
    with open(f"{_folder}/{os.urandom(8).hex()}.json", "w") as file:  # noqa: PTH123
        json.dump([functions, [name for name in files if isinstance(name, str)]], file)


_folder = os.environ["HILLCLIMB_PROFILES"]
_profile = cProfile.Profile(builtins=False)  # so their time counts for the function that calls them
atexit.register(_save)
_profile.enable()
