"""Known figures for public data sets. These skip unless RULEBASE_DATA names their folder."""

import pytest

import rulebase

# Concepts, generators, covers, generic rules, and Luxenburger and informative rules at confidence 0.5.
FIMI = {
    ("mushroom", 812): (4897, 7631, 18790, 7631, 15188, 21409),
    ("mushroom", 81): (51672, 103517, 245552, 103517, 167854, 315080),
    ("mushroom", 1): (238709, 482551, 1362867, 482551, 864228, 1913126),
    ("chess", 1918): (98393, 98419, 641001, 62850, 641001, 641058),
    ("chess", 1598): (369451, 372604, 2652385, 267268, 2652385, 2666899),
    ("retail", 88): (7696, 7696, 15938, 17, 5800, 5800),
    ("retail", 18): (65302, 65330, 168134, 1782, 53516, 53522),
    ("retail", 5): (504143, 532343, 1442584, 143789, 451679, 487012),
    ("bms2", 39): (77530, 79345, 424122, 14176, 374759, 380448),
    ("bms2", 8): (665412, 845992, 3389325, 459851, 2750059, 3296949),
    ("T10I4D100K", 100): (26807, 26853, 87564, 582, 68506, 68590),
    ("T10I4D100K", 10): (283398, 307467, 796040, 54878, 235766, 250486),
    ("T25I10D10K", 20): (184301, 248197, 718970, 146461, 571663, 785207),
}


@pytest.mark.parametrize(("name", "min_count"), FIMI)
def test_fimi(public_data, name, min_count):
    model = rulebase.mine(public_data / "fimi" / f"{name}.dat", min_count=min_count)
    bases = [model.rules(basis, 0.5).height for basis in ("generic", "luxenburger", "informative")]
    assert (model.n_concepts, model.n_generators, model.covers().height, *bases) == FIMI[name, min_count]


@pytest.mark.parametrize(("min_count", "n_rules"), [(812, 521), (1, 2188), (0, 2323)])
def test_mushrooms_implications(public_data, min_count, n_rules):
    assert (
        rulebase.mine(public_data / "fimi/mushroom.dat", min_count=min_count).rules("duquenne-guigues").height
        == n_rules
    )


def test_the_merge_papers_experiment(public_data):
    rows = [line.split() for line in (public_data / "fimi/T25I10D10K.dat").read_text().splitlines()[:1600]]
    halves = (rulebase.mine(half, min_count=1) for half in (rows[:800], rows[800:]))
    model = rulebase.merge(*halves, method="lattices")
    assert (model.n_concepts, model.n_generators) == (86_422, 930_823)


def test_groceries_agree_with_mlxtend_and_scipy(public_data):
    import pandas as pd
    from mlxtend.frequent_patterns import association_rules, fpgrowth
    from scipy import stats

    model = rulebase.mine(public_data / "files/groceries.csv", min_count=50)
    table = pd.DataFrame([dict.fromkeys(row, True) for row in model.transactions()["items"].to_list()]).notna()
    theirs = association_rules(fpgrowth(table, 49.5 / len(table), use_colnames=True), min_threshold=0)
    theirs = (
        theirs.rename(columns={"zhangs_metric": "zhang"}).set_index(["antecedents", "consequents"]).to_dict("index")
    )
    names = ["support", "confidence", "lift", "leverage", "conviction", "zhang", "jaccard", "certainty", "kulczynski"]
    ours = model.rules("all", measures=[*names, "p_value", "odds_ratio"])
    assert ours.height == len(theirs)
    for rule in ours.iter_rows(named=True):
        other = theirs[frozenset(rule["antecedent"]), frozenset(rule["consequent"])]
        assert [rule[name] for name in names] == pytest.approx([other[name] for name in names])
    for rule in ours.gather_every(40).iter_rows(named=True):
        both, left, right = rule["count"], model.count(rule["antecedent"]), model.count(rule["consequent"])
        test = stats.fisher_exact([[both, left - both], [right - both, len(table) - left - right + both]], "greater")
        assert (rule["odds_ratio"], rule["p_value"]) == pytest.approx(tuple(test), rel=1e-6, abs=0)
