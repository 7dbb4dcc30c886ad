"""The profile for macOS, read as sandbox-exec is documented to: the last match counts."""

import re
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from hillclimb.sandbox import Access
from hillclimb.sandbox.backends.seatbelt import arguments
from hillclimb.sandbox.rules import make_rules


def profile_for(access, scratch):
    _, profile, *definitions = arguments(make_rules(access, {}, scratch))
    return profile, dict(definition.removeprefix("-D").split("=", 1) for definition in definitions)


def allows(profile, paths, operation, path):
    verdict = "deny"
    for action, operations, scope, name in re.findall(
        r'\((\w+) (.*) \((\w+) \(param "(\w+)"', profile
    ):
        matches = (
            path.is_relative_to(paths[name]) if scope == "subpath" else path == Path(paths[name])
        )
        if matches and any(operation.startswith(word.rstrip("*")) for word in operations.split()):
            verdict = action
    return verdict == "allow"


def test_any_nesting_of_paths_gives_each_file_its_nearest_rule(tmp_path):
    folders = [tmp_path / name for name in ("a", "a/b", "a/b/c", 'a/b")(allow default', "a/b-")]
    for folder in folders:
        folder.mkdir()
    kinds = ("writable", "readable", "hidden")

    @settings(max_examples=50)
    @given(st.dictionaries(st.sampled_from(folders), st.sampled_from(kinds)))
    def check(rules):
        access = Access(*(tuple(path for path in rules if rules[path] == kind) for kind in kinds))
        profile, paths = profile_for(access, tmp_path / "scratch/own")
        assert "(deny default)" in profile
        assert "allow default" not in profile
        for folder in folders:
            nearest = next((rules[p] for p in (folder, *folder.parents) if p in rules), "hidden")
            file = folder / "file"
            assert allows(profile, paths, "file-read-data", file) == (nearest != "hidden")
            assert allows(profile, paths, "file-write-data", file) == (nearest == "writable")

    check()


def test_a_folder_cannot_be_renamed_to_uncover_a_hidden_file(tmp_path):
    (hidden := tmp_path / "work/a/hidden").mkdir(parents=True)
    profile, paths = profile_for(Access((tmp_path / "work",), hidden=(hidden,)), tmp_path / "s/own")
    assert not allows(profile, paths, "file-write-unlink", hidden.parent)
    assert allows(profile, paths, "file-write-unlink", hidden.parent / "other")


def test_the_internet_is_named_only_if_it_is_allowed(tmp_path):
    for network in (False, True):
        profile, _ = profile_for(Access((), network=network), tmp_path / "scratch/own")
        assert ("remote ip" in profile) == network
