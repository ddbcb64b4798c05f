"""Recipe keys, recipe files, and the plan that follows from them."""

import pytest
from runs import ROOT

from sublid.commands.sweep import _axes
from sublid.config.recipes import parse_assignments, read_recipe, read_toml
from sublid.config.settings import KEYS, Settings, make_settings
from sublid.errors import SublidError
from sublid.io.ledger import read_json
from sublid.systems.plan import Plan
from sublid.workflow.runs import configure


def test_text_becomes_each_keys_type():
    values = [
        "num_units=30",
        "segment_rate=5",
        "report=False",
        "languages=no, NA",
        "speeds=[0.9, 1.1]",
        "beam=inf",
    ]
    settings = make_settings(parse_assignments([*values, "voices.x=en", "voices.y=es", "cut_seconds="]))
    assert (settings.num_units, settings.segment_rate, settings.report, settings.beam) == (
        30,
        5.0,
        False,
        float("inf"),
    )
    assert (settings.languages, settings.speeds, settings.cut_seconds) == (("no", "NA"), (0.9, 1.1), ())
    assert settings.voices == {"x": "en", "y": "es"}


@pytest.mark.parametrize(
    "assignment",
    [
        "num_units=3.5",
        "num_units=",
        "segment_rate=nan",
        "frontend=x",
        "report=2",
        "texts=a",
        "seed",
        "seed.a=1",
    ],
)
def test_a_wrong_value_names_its_key(assignment):
    with pytest.raises(SublidError, match=assignment.replace(".", "=").partition("=")[0]):
        parse_assignments([assignment])


@pytest.mark.parametrize("path", sorted((ROOT / "recipes").rglob("*.toml")), ids=lambda path: path.stem)
def test_shipped_recipes_and_sweeps_are_valid(path):
    values = read_toml(path)
    if path.parent.name == "sweeps":
        assert _axes(values["grid"], [])
        path, changes = path.parent.parent / f"{values['recipe']}.toml", values["set"]
    settings = make_settings(read_recipe(path) | (changes if "grid" in values else {}))
    assert Plan(settings, ["a", "b"], ["a", "b"]).systems


def test_the_docs_list_every_key_with_its_default():
    rows = [
        line.split(" | ")
        for line in (ROOT / "docs/recipes.md").read_text().splitlines()
        if line.startswith("| `")
    ]
    documented = {row[0].strip("| `"): row[1].strip("`") for row in rows}
    for name in KEYS:
        value = {} if documented[name] == "{}" else documented[name].strip('"')
        assert getattr(make_settings({name: value}), name) == getattr(Settings(), name), name


def test_a_run_remembers_its_settings_and_sees_its_recipe_change(tmp_path):
    recipe, exp = tmp_path / "mine.toml", tmp_path / "exp/mine"
    recipe.write_bytes(b'\xef\xbb\xbfbase = "ogi_ts"\r\nnum_units = 7\r\n')
    configure(exp, str(recipe), "", ["seed=3"])
    recipe.write_text('base = "ogi_ts"\nnum_units = 8\n')
    configure(exp, "", "", [])
    with pytest.raises(SublidError):
        configure(exp, "", "", ["seed=-1"])
    settings = read_json(exp / "run.json")["settings"]
    assert (settings["num_units"], settings["seed"], settings["frame_shift"]) == (8, 3, 0.02)


def test_above_eight_languages_one_pooled_inventory_serves():
    languages = list("abcdefghi")
    assert len(Plan(Settings(), languages[:8], []).subword_tokenizers) == 9
    assert [tokenizer.name for tokenizer in Plan(Settings(), languages, []).subword_tokenizers] == [
        "pooled-R10-L50"
    ]
    assert len(Plan(Settings(systems=("auto", "pswr-a")), languages, []).subword_tokenizers) == 10
