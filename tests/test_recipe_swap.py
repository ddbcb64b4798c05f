"""What a run remembers when it is given another recipe."""

from sublid.io.ledger import read_json
from sublid.workflow.runs import configure


def test_another_recipe_keeps_what_describes_the_corpus_and_the_cluster(tmp_path, capsys):
    exp, lexicon = tmp_path / "exp/x", str(tmp_path.resolve() / "en.txt")
    lasting = [f"lexicons.en={lexicon}", "reader_options.phones=p", "languages=en,es", "slurm_options.qos=q"]
    configure(exp, "folders", "", [*lasting, "num_units=7", "max_hours=3", "seed=1"])
    configure(exp, "folders", "", [])
    assert not capsys.readouterr().err
    configure(exp, "ogi_ts_chapter4", "", ["seed=2"])
    settings = read_json(exp / "run.json")["settings"]
    assert settings["reader_options"] == {"experiment": "chapter4", "phones": "p"}
    assert (settings["lexicons"], settings["languages"]) == ({"en": lexicon}, ["en", "es"])
    assert (settings["num_units"], settings["max_hours"], settings["seed"]) == (50, 0, 2)
    said = capsys.readouterr()
    assert said.err.endswith(f"Kept: {' '.join(lasting)}\n  Forgotten: num_units=7 max_hours=3\n")
    assert not said.out


def test_the_demos_reader_options_do_not_reach_a_real_corpus(tmp_path):
    configure(tmp_path / "exp/x", "demo", "", ["reader_options.train=3", "slurm_minutes=5"])
    configure(tmp_path / "exp/x", "folders", "", [])
    assert read_json(tmp_path / "exp/x/run.json")["overrides"] == {"slurm_minutes": "5"}


def test_a_lost_recipes_defaults_do_not_override_the_next_recipe(tmp_path):
    recipe, exp = tmp_path / "mine.toml", tmp_path / "exp/x"
    recipe.write_text("num_units = 7")
    configure(exp, str(recipe), "", [])
    before = read_json(exp / "run.json")["settings"]
    recipe.unlink()
    configure(exp, "", "", [])
    assert read_json(exp / "run.json")["settings"] == before
    configure(exp, "eu_es_en", "", [])
    assert read_json(exp / "run.json")["settings"]["languages"] == ["eu", "es", "en"]
