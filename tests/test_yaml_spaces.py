import pytest

from harness import InputError
from harness.search.grid import grid_search
from harness.space.from_yaml import parse_setting, read_space

EVERY_TYPE = """\
momentum: {type: float, min: 0, max: 1, step: 1, when: {optimizer: sgd}}
optimizer: [sgd, adam]
rate: 1e-4
country: no
depth: {type: int, min: 2, max: 2}
shape: {type: fixed, value: [1, 2]}
bias: {type: boolean, when: {momentum: [1]}}
"""


def test_every_type_and_chained_conditions(write):
    shared = {"rate": 0.0001, "country": "no", "depth": 2, "shape": [1, 2]}
    assert list(grid_search(read_space(write("s.yaml", EVERY_TYPE)))) == [
        shared | {"optimizer": "sgd", "momentum": 0},
        shared | {"optimizer": "sgd", "momentum": 1, "bias": False},
        shared | {"optimizer": "sgd", "momentum": 1, "bias": True},
        shared | {"optimizer": "adam"},
    ]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(write, tmp_path, encoding):
    saved = tmp_path / "windows.yaml"
    saved.write_text(EVERY_TYPE, encoding=encoding, newline="\r\n")
    assert read_space(saved).describe() == read_space(write("s.yaml", EVERY_TYPE)).describe()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x: {type: float, min: 2, max: 1}", "x: min 2 is above max 1"),
        ("x: {type: float, min: 0, max: 1, sampling: log}", "x: log sampling needs a min above 0"),
        ("x: {type: int, min: 0, max: 1, stpe: 1}", "x: unknown key 'stpe'; did you mean 'step'"),
        ("x: {type: flaot}", "x: unknown type 'flaot'; did you mean 'float'"),
        ("x: {min: 0, max: 1}", "x: needs a type"),
        ("x: {type: int, min: 0}", "x: type int needs max"),
        ("x: {type: int, min: 0.5, max: 2}", "x: min must be a whole number"),
        ("x: {type: float, min: low, max: 2}", "x: min must be a finite number"),
        ("x: {type: float, min: 1, max: 2, step: 0}", "x: a linear step must be above 0"),
        ("x: []", "x: values must be a list"),
        ("x: {type: boolean, when: {y: 1}}", "x: when: unknown parameter 'y'"),
        ("y: [sgd, adam]\nx: {type: boolean, when: {y: sdg}}", "x: when: y: unknown value 'sdg'"),
        ("x: {type: boolean, when: {x: true}}", "conditions form a circle"),
        ("x: 1\nx: 2", "line 2: found duplicate key"),
        ("x: [1", "line 1"),
        ("", "expected lines of"),
        ("x: !!python/object/apply:os.getcwd []", "line 1: could not determine a constructor"),
    ],
)
def test_a_bad_space_names_the_file_and_the_key(write, text, message):
    with pytest.raises(InputError, match=f"bad.yaml: {message}"):
        read_space(write("bad.yaml", text))


@pytest.mark.parametrize(
    ("setting", "expected"),
    [("x=1e-3", [0.001]), ("x=relu", ["relu"]), ("x=[1, 2]", [1, 2]), ("x=a=b", ["a=b"])],
)
def test_a_setting_is_read_like_a_line_of_a_file(setting, expected):
    name, parameter = parse_setting(setting)
    assert (name, parameter.domain.values) == ("x", expected)
