import pytest

from hillclimb import Search
from hillclimb.sdk import ConfigError
from hillclimb_map_elites import MapElites

SHARED_DEFAULTS = {
    "population_size": 1000,
    "archive_size": 100,
    "num_islands": 5,
    "exploration_ratio": 0.2,
    "exploitation_ratio": 0.7,
    "elite_selection_ratio": 0.1,
    "feature_dimensions": ["complexity", "diversity"],
    "feature_bins": 10,
    "diversity_reference_size": 20,
    "migration_interval": 50,
    "migration_rate": 0.1,
    "random_seed": 42,
}
OPENEVOLVES_OWN = {
    "db_path": None,
    "in_memory": True,
    "log_prompts": True,
    "diversity_metric": "edit_distance",
    "island_initial_programs": [],
    "artifacts_base_path": None,
    "artifact_size_threshold": 32768,
    "cleanup_old_artifacts": True,
    "artifact_retention_days": 30,
    "max_snapshot_artifacts": 100,
    "embedding_model": None,
    "embedding_api_base": None,
    "similarity_threshold": 0.99,
    "novelty_llm": None,
}


def test_openevolves_whole_default_section_is_taken_quietly_and_changes_nothing(caplog):
    assert MapElites.Params(**SHARED_DEFAULTS, **OPENEVOLVES_OWN) == MapElites.Params()
    assert not caplog.records


def test_a_storage_setting_that_was_changed_is_said_to_have_no_effect(caplog):
    Search("map-elites", selector_params={"DB_Path": "db"})
    assert caplog.messages == ["db_path is a setting of OpenEvolve that has no effect here."]


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"embedding_model": "small"}, "remove embedding_model, because there is no novelty check"),
        ({"island_initial_programs": [None, "a.py"]}, "remove island_initial_programs"),
        ({"num_island": 3}, "Did you mean num_islands"),
        ({"num_islands": 0}, "num_islands cannot be 0"),
        ({"num_islands": 10**9}, "num_islands cannot be"),
        ({"exploration_ratio": 20}, "exploration_ratio cannot be 20"),
        ({"feature_bins": 0}, "feature_bins cannot be 0"),
        ({"feature_bins": True}, "feature_bins cannot be"),
        ({"feature_bins": {"complexity": 0}}, "a whole number from 1 to 1000"),
        ({"feature_bins": {"complexty": 5}}, "Did you mean complexity"),
        ({"feature_dimensions": []}, "feature_dimensions cannot be"),
        ({"feature_dimensions": ["score", "score"]}, "name it once"),
    ],
)
def test_a_wrong_setting_is_refused_with_its_cause(params, message):
    with pytest.raises(ConfigError, match=message):
        Search("map-elites", selector_params=params)


def test_bins_are_as_given_and_ten_for_a_dimension_left_out():
    def shape(**params):
        grid = Search("map-elites", selector_params=params).panels()[0]
        return grid.columns, grid.rows

    assert shape(feature_dimensions="score", feature_bins=3) == (3, 1)
    assert shape(feature_dimensions="score, complexity", feature_bins={"complexity": 4}) == (10, 4)


def test_a_run_with_bins_by_name_resumes_with_other_dimensions(tmp_path, caplog):
    params = {"feature_dimensions": ["runtme"], "feature_bins": {"runtme": 4}}
    Search("map-elites", selector_params=params, run_dir=tmp_path).close()
    params = {"feature_dimensions": ["runtime"], "feature_bins": {"runtime": 4}}
    with Search.open(tmp_path, selector_params=params) as search:
        assert search.panels()[0].columns == 4
    assert "feature_bins names runtme" in caplog.text
