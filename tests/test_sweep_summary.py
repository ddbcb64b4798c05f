"""What a sweep prints, and what its saved points depend on."""

from sublid.commands.sweep import _identity
from sublid.evaluation.sweep_summary import format_sweep
from sublid.workflow.runs import configure


def point(units, **systems):
    rest = {"train_accuracy": 1, "interval": None, "cavg": 0.1}
    entries = {name: {"dev_accuracy": dev, "accuracy": test, **rest} for name, (dev, test) in systems.items()}
    return {"num_units": units}, {"systems": entries}


def test_the_best_point_is_the_main_systems_on_dev_and_a_tie_is_not_broken_on_test():
    fusions = {"2": (0.6, 0.99), "3": (0.8, 0.5), "4": (0.8, 0.9)}
    points = [point(units, swrlm=(1 / int(units) + 0.5, 0.7), fusion=each) for units, each in fusions.items()]
    text = format_sweep(points, ["--name", "my run"], same_data=True)
    assert ["3", "fusion", "100.0", "80.0", "50.0", "0.100"] in [line.split() for line in text.splitlines()]
    assert "Best point on dev: num_units=3\n" in text and "first of 2 points" in text
    assert text.endswith("sublid run --name 'my run' --set num_units=3")
    assert "changes the data" not in text and "changes the data" in format_sweep(points, [], same_data=False)


def test_without_a_dev_set_no_point_is_called_best():
    text = format_sweep([point("2", swrlm=(None, 0.5)), point("3", swrlm=(None, 0.9))], [], same_data=True)
    assert "90.0" in text and "no dev set" in text and "Best point" not in text


def test_finished_points_outlast_a_change_of_slurm_keys(tmp_path):
    def identity(assignment):
        configure(tmp_path / "exp/x", "folders", "", [assignment])
        return _identity(tmp_path / "exp/x", {})

    assert identity("slurm_minutes=5") == identity("slurm_minutes=500") != identity("num_units=9")
