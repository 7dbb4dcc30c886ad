"""Runs as each Python of a verifier starts, whichever script or program has started it.

It is on PYTHONPATH, runs under any Python 3, and imports little, as its time may be scored.
What it finds out goes into the file that HILLCLIMB_FINDINGS names, one finding a line.
"""

# ruff: noqa: PTH113, PTH119, PTH120

import os
import sys

STEP = os.environ.get("HILLCLIMB_STEP", "")
FINDINGS = os.environ.get("HILLCLIMB_FINDINGS", "")
FOLDER = os.path.dirname(FINDINGS)
SOLUTION = os.environ.get("HILLCLIMB_SOLUTION", "")
RESULT = os.path.basename(os.environ.get("HILLCLIMB_RESULT", ""))
PROBLEM = os.environ.get("HILLCLIMB_DIR", "")
NAME = SOLUTION[len(FOLDER) + 1 :]
PathFinder = sys.modules["_frozen_importlib_external"].PathFinder
_open, _write, _close = os.open, os.write, os.close  # which a test may replace


def report(finding):
    descriptor = _open(FINDINGS, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
    _write(descriptor, (finding.replace("\n", " ") + "\n").encode("utf-8", "replace"))
    _close(descriptor)


def is_within(path, folder):
    return (path + "/").startswith(folder + "/")


class CandidateFinder:
    """Makes `import solution` find the candidate, and not the baseline beside the script."""

    module = NAME.split("/")[0].rsplit(".py", 1)[0]

    @classmethod
    def find_spec(cls, name, path=None, target=None):
        if name != cls.module or path:
            return None
        usual = PathFinder.find_spec(name)
        is_baseline = usual and is_within(os.path.realpath(usual.origin or "/"), PROBLEM)
        if is_baseline and cls.is_asked_for():
            return None
        if STEP == "score":  # the scorer is out of the candidate's reach, unless it loads it itself
            if is_baseline:
                report("imported the baseline")
            return None
        if name in getattr(sys, "stdlib_module_names", ()) and not is_baseline:
            return None
        candidate = PathFinder.find_spec(name, [FOLDER])
        if candidate and not candidate.loader:  # it has no __init__.py, and may lie in both places
            sys.path.insert(0, FOLDER)
            return None
        return candidate

    @staticmethod
    def is_asked_for():
        """Whether the script has put the problem's folder on its path, as for a reference."""
        script = os.path.realpath(sys.argv[0])
        by_python = os.path.dirname(script) == PROBLEM or not os.path.isfile(script)
        return [os.path.realpath(folder) for folder in sys.path].count(PROBLEM) > by_python


def is_of_the_candidate(filename):
    """Code that came from no file was given to `exec`, unless the whole program came that way."""
    if filename.startswith("<frozen"):
        return False
    if not os.path.isfile(filename):
        return sys.argv[0] not in ("", "-", "-c")
    path = os.path.realpath(filename)
    if STEP == "verifier" and not is_within(path, sys.prefix):  # which may have copied it
        return is_within(path, FOLDER) or is_within(path, os.environ.get("TMPDIR") or FOLDER)
    return is_within(path, SOLUTION)


def candidate_is_calling(frame):
    """A function of the verifier's that the candidate calls still counts as the verifier.

    A call with only the standard library behind it was left for later, as with `atexit`.
    """
    library, is_deferred = os.path.dirname(os.__file__), True
    while frame and not is_within(os.path.realpath(frame.f_code.co_filename), PROBLEM):
        filename = frame.f_code.co_filename
        if is_of_the_candidate(filename):
            return True
        is_standard = is_within(filename, library) and "-packages/" not in filename
        is_deferred = is_deferred and (is_standard or filename.startswith("<frozen"))
        frame = frame.f_back
    return is_deferred and not frame


class Guarded:
    """A function that writes files or starts programs. An audit hook would slow others down too."""

    def __init__(self, function):
        self.__wrapped__ = function
        self.__name__ = self.__qualname__ = function.__name__
        self.__module__ = {"posix": "os", "_io": "io"}.get(function.__module__, function.__module__)

    def __call__(self, *arguments, **keywords):
        given = arguments + tuple(keywords.values())
        named = repr(given[:2])  # the paths, or the command
        if RESULT in named or "HILLCLIMB_RESULT" in named:
            only_reads = self.__name__ == "open" and given[1:2] in ((), ("r",), ("rb",), (0,))
            if not only_reads and candidate_is_calling(sys._getframe().f_back):
                report("wrote the result")
        try:
            return self.__wrapped__(*arguments, **keywords)
        except BaseException as error:
            error.__traceback__ = error.__traceback__.tb_next  # without this frame
            raise

    def __reduce__(self):
        return self.__name__  # so it is pickled by name, as the function was


def guard_result():
    import _posixsubprocess
    import builtins
    import io

    builtins.open = io.open = Guarded(io.open)
    _posixsubprocess.fork_exec = Guarded(_posixsubprocess.fork_exec)
    for name in ("open", "rename", "replace", "link", "symlink", "chmod", "system", "execv"):
        function = getattr(os, name)
        setattr(os, name, Guarded(function))
        for functions in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
            functions.update([getattr(os, name)] if function in functions else ())
    report("guarded")


def run_the_usual_sitecustomize():
    here = os.path.dirname(__file__)
    sys.path[:] = [folder for folder in sys.path if folder != here]
    spec = PathFinder.find_spec("sitecustomize")
    if spec and spec.loader:
        module = type(sys)("sitecustomize")
        module.__file__ = spec.origin
        spec.loader.exec_module(module)


if STEP == "tests":
    import hillclimb_tests  # noqa: F401
run_the_usual_sitecustomize()
if NAME:  # else the solution is a whole project, which is the working folder itself
    sys.meta_path.insert(sys.meta_path.index(PathFinder), CandidateFinder)
if STEP == "verifier" and RESULT:
    guard_result()
