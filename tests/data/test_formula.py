import formulaic
import numpy as np
import pandas as pd
import pytest

import itemfair as fair
from itemfair.data.formula import design

FEATURES = fair.datasets.verbal_aggression().features.assign(words=np.arange(1, 25) ** 1.5)


def test_terms_have_plain_names_and_the_usual_baselines():
    assert design(FEATURES, "mode + btype + situ").terms == ("mode[do]", "btype[scold]", "btype[shout]", "situ[self]")
    assert design(FEATURES.astype({"mode": "str"}), "~ mode").terms == ("mode[want]",)
    assert design(FEATURES, "1").matrix.shape == (24, 0)
    frame = pd.DataFrame({"word count": [10, 9, 10, 2]})
    assert design(frame, "C(`word count`)").terms == ("word count[9]", "word count[10]")


@pytest.mark.parametrize(
    "formula",
    [
        "mode * btype",
        "mode + mode:btype",
        "(mode + situ) * scale(words)",
        "center(words):situ",
        "log(words) + situ - situ",
    ],
)
def test_columns_are_those_of_formulaics_own_evaluator(formula):
    ours, theirs = design(FEATURES, formula).matrix, formulaic.model_matrix(formula, FEATURES).to_numpy()[:, 1:]
    assert sorted(map(tuple, ours.T.round(9))) == sorted(map(tuple, theirs.T.round(9)))


def test_new_rows_keep_the_original_levels_and_scale():
    built = design(FEATURES, "btype * scale(words)")
    np.testing.assert_allclose(built.apply(FEATURES[4:6].astype({"btype": "str"})), built.matrix[4:6])
    with pytest.raises(fair.InputError, match="holds 'sulk', which the model was not fitted with"):
        built.apply(FEATURES.assign(btype="sulk"))


@pytest.mark.parametrize(
    "formula", ["{open('ran', 'w')}", "open('ran', 'w')", "log(open('ran', 'w'))", "`open('ran', 'w')`"]
)
def test_a_formula_is_never_run(formula, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(fair.InputError):
        design(FEATURES, formula)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("mdoe", "Did you mean 'mode'"),
        ("gap", r"'gap' is missing in 1 row \(first: item S1WantCurse\)"),
        ("mode + copy", r"'copy\[want\]' is collinear with 'mode\[do\]'"),
        ("mode * copy", "No row differs"),
        ("same", "only one value"),
        ("slip", "numbers, but also 'ten'"),
        ("log(zero)", "holds 0, which has no finite log"),
        ("log(mode)", "must hold numbers"),
        ("C(words) + mode", "24 terms and an intercept for 24 rows"),
        ("*".join(["mode"] * 30), "too many interactions"),
        *[
            (text, "cannot be read")
            for text in ("", "mode +", "mode situ", "y ~ mode", "mode - 1", "(1|mode)", "(mode")
        ],
    ],
)
def test_a_bad_formula_is_an_error(formula, message):
    frame = FEATURES.assign(
        gap=[None, *range(23)], copy=FEATURES["mode"].astype(str), same=1, slip=["ten", *range(23)], zero=range(24)
    )
    with pytest.raises(fair.InputError, match=message):
        design(frame, formula)


def test_a_design_is_rebuilt_from_its_saved_columns(tmp_path):
    frame = FEATURES.assign(level=pd.Categorical([10, 2, 2] * 8, categories=[10, 2]))
    formula = "Mode * level + log(words) + situ - situ"
    built = design(frame, formula)
    assert built.columns == ("mode", "level", "words", "situ")
    frame[list(built.columns)].assign(level=frame["level"].cat.rename_categories(str)).to_parquet(tmp_path / "a")
    rebuilt = design(pd.read_parquet(tmp_path / "a"), formula)
    assert rebuilt.terms == built.terms
    assert np.array_equal(rebuilt.matrix, built.matrix)
