import pytest

from hillclimb import Search
from hillclimb.errors import ConfigError

DRAFTS = """
    from hillclimb.sdk import SelectorPolicy

    class Drafts(SelectorPolicy):
        def select(self, state, *, busy=frozenset()):
            return None
"""


@pytest.mark.parametrize("source", ["import not_there", "def (", "raise SystemExit(3)", ""])
def test_a_package_that_fails_on_import_harms_only_searches_that_name_it(install, source):
    name = install(source, selectors={"broken": "Broken"})
    assert Search("best").ask().operator == "draft"
    with pytest.raises(ConfigError, match=f"broken fails on import.*{name}"):
        Search("broken")


def test_two_packages_that_claim_one_id_are_both_named(install):
    names = [install(DRAFTS, selectors={"twin": "Drafts"}) for _ in range(2)]
    with pytest.raises(ConfigError, match=" and ".join(sorted(names))):
        Search("twin")


def test_an_entry_point_of_the_wrong_kind_is_refused(install):
    install("class Plain: ...", selectors={"plain": "Plain"})
    with pytest.raises(ConfigError, match=r"not a subclass of hillclimb\.sdk\.SelectorPolicy"):
        Search("plain")


@pytest.mark.parametrize("typed", ["only-drafts", "Only_Drafts", " only-drafts "])
def test_an_id_is_found_however_it_is_typed(install, typed):
    install(DRAFTS, selectors={"only-drafts": "Drafts"})
    assert Search(typed).ask().operator == "draft"


def test_an_unknown_id_lists_the_installed_ones_and_the_nearest():
    with pytest.raises(ConfigError, match=r"Installed: .*map-elites.*Did you mean best\?"):
        Search("bets")


@pytest.mark.parametrize("path", ["oldest.py", "rules/oldest.py"])
def test_a_path_is_refused_with_the_way_to_make_it_a_package(path):
    with pytest.raises(ConfigError, match=f"hillclimb plugins new oldest --from {path}"):
        Search(path)
