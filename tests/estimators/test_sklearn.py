from datetime import date, timedelta
from itertools import combinations

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from support.cli import BASKETS, EXAMPLES, baskets

import rulebase

pytest.importorskip("sklearn")
pd, pa = pytest.importorskip("pandas"), pytest.importorskip("pyarrow")

from sklearn.base import clone  # noqa: E402
from sklearn.ensemble import AdaBoostClassifier  # noqa: E402
from sklearn.linear_model import LogisticRegression  # noqa: E402
from sklearn.model_selection import GridSearchCV  # noqa: E402
from sklearn.pipeline import make_pipeline  # noqa: E402
from sklearn.utils import estimator_checks  # noqa: E402

from rulebase.sklearn import RuleClassifier, RuleFeatures  # noqa: E402

# Containers without names make scikit-learn warn, after a fit on one with names.
pytestmark = pytest.mark.filterwarnings("ignore:X .* feature names")
ESTIMATORS = [RuleClassifier(), RuleFeatures(min_support=0.05), RuleFeatures("closed", min_support=0.2)]


@estimator_checks.parametrize_with_checks(ESTIMATORS)
def test_the_checks_of_scikit_learn(estimator, check):
    check(estimator)


class DenseFeatures(RuleFeatures):
    """The checks of `set_output` need a default output that is dense."""

    def transform(self, X):
        features = super().transform(X)
        return features.toarray() if sparse.issparse(features) else features


@pytest.mark.parametrize(
    "check",
    [
        "check_dataframe_column_names_consistency",
        "check_get_feature_names_out_error",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_set_output_transform_polars",
        "check_global_output_transform_pandas",
        "check_global_set_output_transform_polars",
    ],
)
def test_the_checks_of_names_and_output_that_scikit_learn_runs_on_its_own_transformers(check):
    getattr(estimator_checks, check)("RuleFeatures", DenseFeatures("closed", min_support=0.2))


@pytest.fixture(scope="module")
def customers():
    table = pd.read_csv(EXAMPLES / "customers.csv")
    return table.drop(columns="left"), table["left"]


def test_the_rules_behind_a_prediction_add_up_to_it(customers):
    X, y = customers
    classifier = RuleClassifier().fit(X[:800], y[:800])
    assert classifier.score(X[800:], y[800:]) > 0.88 > (y == "no").mean()
    scores = np.tile(classifier.intercept_, (len(X), 1))
    for row, consequent, weight in classifier.explain(X)["row", "consequent", "weight"].rows():
        scores[row, list(classifier.classes_).index(consequent)] += weight
    assert classifier.predict_proba(X) == pytest.approx(np.exp(scores) / np.exp(scores).sum(axis=1, keepdims=True))


def test_columns_come_as_they_are():
    random = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "code": pd.Categorical(random.choice(["007", "1", "x", None], 900)),
            "count": pd.array(random.choice([1, 2, 3, None], 900).tolist(), "Int64"),
            "flag": pd.array(random.choice([True, False, None], 900).tolist(), "boolean"),
            "day": pd.Timestamp("2024-01-01", tz="Europe/Paris") + pd.to_timedelta(random.integers(0, 60, 900), "D"),
            "empty": None,
        }
    )
    y = np.select([X["code"] == "007", X["count"].isna() & (X["day"].dt.month == 2)], [10, 20], 30)
    classifier = RuleClassifier().fit(X, y)
    assert (classifier.predict(X) == y).all()
    # A row alone, whose cells look like another type or like none, gets the same answer.
    assert [classifier.predict(X[row : row + 1])[0] for row in range(30)] == y[:30].tolist()


def test_a_shuffled_outcome_gives_no_rule(customers):
    X, y = customers
    classifier = RuleClassifier().fit(X, y.sample(frac=1, random_state=0))
    assert classifier.rules_.is_empty()
    assert classifier.predict_proba(X)[:, 1] == pytest.approx((y == "yes").mean())


def test_copies_of_a_shuffled_outcome_give_no_rule(customers):
    X, y = customers[0][:500], customers[1].sample(500, random_state=0)
    assert RuleClassifier().fit(pd.concat([X] * 10), pd.concat([y] * 10)).rules_.is_empty()


@pytest.mark.parametrize("kind", ["findings", "closed"])
def test_features_of_baskets(kind):
    rows = [*baskets(BASKETS), set(), {"unheard of"}]
    features = RuleFeatures(kind, top=15).fit(rows[:-2])
    itemsets = [set(name.split(" & ")) for name in features.get_feature_names_out()]
    assert 3 < len(itemsets) <= 15
    assert features.transform(rows).toarray().tolist() == [[each <= row for each in itemsets] for row in rows]
    assert features.transform(rows[:-2]).sum(axis=0).tolist() == [list(map(rulebase.mine(BASKETS).count, itemsets))]


def test_a_pipeline_in_a_parallel_search(customers):
    X, y = customers
    pipeline = make_pipeline(RuleFeatures("closed", min_support=0.05), LogisticRegression())
    grid = [{}, {"rulefeatures": ["passthrough"], "logisticregression": [RuleClassifier()]}]
    search = GridSearchCV(pipeline, grid, scoring="roc_auc", cv=2, n_jobs=2, error_score="raise")
    assert min(search.fit(X.drop(columns="customer"), y).cv_results_["mean_test_score"]) > 0.65


def test_no_two_rules_are_twins(customers):
    X, y = (each[:900] for each in customers)
    pairs = RuleClassifier().fit(X, y).explain(X)
    rows = [set(each["row"]) for each in pairs.partition_by("rule")]
    assert len(rows) > 3
    assert all(len(a & b) < 0.9 * len(a | b) for a, b in combinations(rows, 2))


def test_durations_in_a_pandas_frame():
    X = pd.DataFrame({"wait": pd.to_timedelta(np.arange(400) % 20, "D")})
    classifier = RuleClassifier().fit(X, late := X["wait"] >= pd.Timedelta(days=10))
    assert classifier.rules_["antecedent"].to_list() in ([["wait ≥ 10 days"]], [["wait < 10 days"]])
    assert classifier.score(X, late) == 1
    assert RuleFeatures("closed").fit_transform(X).sum(axis=0).tolist() == [[100] * 4]


def flags():
    cells = (np.random.default_rng(0).random((300, 5)) < 0.4).astype(int)
    cells[:, 1] |= cells[:, 0]
    return pl.DataFrame(cells, schema=list("abcde"))


def numbers():
    random = np.random.default_rng(0)
    return flags().with_columns(a=pl.col("a") == 1, c=random.integers(0, 3, 300), d=random.normal(size=300).round(2))


def mixed():
    random = np.random.default_rng(1)
    days = random.integers(0, 3, 300).tolist()
    return numbers().with_columns(
        ward=pl.Series(random.choice(["x", "y", None], 300).tolist()),
        day=pl.Series([date(2024, 1, 1) + timedelta(each) for each in days]),
        wait=pl.Series([timedelta(each) for each in days]),
    )


CONTAINERS = {
    "polars": lambda table: table,
    "pandas": lambda table: table.to_pandas(),
    "arrow": lambda table: table.to_arrow(),
    "objects": lambda table: np.array(table.rows(), object),
    "lists": lambda table: list(map(list, table.rows())),
    "tuples": lambda table: tuple(table.rows()),
}
FOR_NUMBERS = {
    "array": lambda table: table.to_numpy(),
    "array as lists": lambda table: table.to_numpy().tolist(),
    "sparse": lambda table: sparse.csc_array(table.to_numpy()),
}


def in_all_containers(table):
    return [make(table) for make in (CONTAINERS if "ward" in table else CONTAINERS | FOR_NUMBERS).values()]


@pytest.mark.parametrize("table", [flags, numbers, mixed])
def test_features_are_the_same_in_every_container(table):
    containers = in_all_containers(table())
    for fitted_on in containers:
        features = RuleFeatures("closed", min_support=0.1, top=1000).fit(fitted_on)
        expected = features.transform(fitted_on).toarray()
        assert expected.sum(axis=0).tolist() == features.itemsets_["count"].to_list() != []
        assert [np.array_equal(features.transform(X).toarray(), expected) for X in containers] == [True] * len(
            containers
        )


def test_a_table_of_0_and_1_gives_the_same_features_from_every_container():
    fits = [RuleFeatures().fit(X).get_feature_names_out(list("abcde")).tolist() for X in in_all_containers(flags())]
    assert fits == [["a & b"]] * len(fits)


def test_baskets_are_the_same_in_every_container():
    rows = [["tea", "cup"], ["jam", "bun"], ["tea", "jam"]] * 5
    one_hot = pd.DataFrame([dict.fromkeys(row, True) for row in rows]).notna()
    features = RuleFeatures("closed").fit(rows)
    expected = [[set(name.split(" & ")) <= set(row) for name in features.get_feature_names_out()] for row in rows]
    columns = [pd.Series(rows), pl.Series(rows), pa.array(rows), pd.DataFrame({"b": rows}), pl.DataFrame({"b": rows})]
    for X in (np.array(rows), pd.DataFrame(rows), one_hot, *columns):
        assert features.transform(X).toarray().tolist() == expected
    assert RuleFeatures("closed").fit(one_hot).transform(rows).toarray().tolist() == expected
    for X in (one_hot.to_numpy(), one_hot.astype(int).to_numpy().tolist(), sparse.csr_matrix(one_hot)):
        with pytest.raises(ValueError, match="which item each column stands for"):
            features.transform(X)


def test_input_features_name_the_columns_of_an_array_and_of_the_output():
    table = numbers().cast(pl.Float64)
    named, unnamed = (RuleFeatures("closed", min_support=0.2).fit(X) for X in (table, table.to_numpy()))
    assert unnamed.get_feature_names_out(table.columns).tolist() == named.get_feature_names_out().tolist()
    frame = clone(named.set_output(transform="pandas")).fit_transform(table.to_pandas())
    assert frame.sum().to_dict() == dict(zip(named.get_feature_names_out(), named.itemsets_["count"], strict=True))


@pytest.mark.parametrize("table", [numbers, mixed])
def test_predictions_are_the_same_in_every_container(table):
    table = table()
    y = table.select(pl.col("a") & (pl.col("d") > 0) | (pl.last() == pl.last().max())).to_series().to_numpy()
    containers = in_all_containers(table)
    for fitted_on in containers:
        classifier = RuleClassifier().fit(fitted_on, y)
        expected = classifier.predict_proba(fitted_on)
        assert (expected.argmax(axis=1) == y).mean() > 0.95
        assert all(np.array_equal(classifier.predict_proba(X), expected) for X in containers)


def test_a_sparse_matrix_too_large_to_be_dense():
    random, n = np.random.default_rng(0), 2000
    y = random.random(n) < 0.3
    X = sparse.hstack([sparse.csr_array((n, 200)), y[:, np.newaxis].astype(float)])
    classifier = RuleClassifier().fit(X, y)
    later = sparse.vstack([X, sparse.csr_array((2_000_000, 201))])
    assert classifier.predict(later).tolist() == [*y, *[False] * 2_000_000]


def test_whole_weights_count_as_repeated_rows(customers):
    X, y = customers
    X, times = X.drop(columns="customer"), np.random.default_rng(0).integers(0, 4, len(y))
    weighted = RuleClassifier(class_weight="balanced").fit(X, y, times)
    repeated = RuleClassifier(class_weight="balanced").fit(X.loc[X.index.repeat(times)], y.repeat(times))
    assert weighted.rules_.height > 2
    assert weighted.rules_.equals(repeated.rules_)


def test_other_weights_shift_the_chances_and_add_no_evidence(customers):
    X, y = customers
    noise, weights = y.sample(frac=1, random_state=0).to_numpy(), np.random.default_rng(0).lognormal(5, 1, len(y))
    classifier = RuleClassifier().fit(X, noise, weights)
    assert classifier.rules_.is_empty()
    assert classifier.predict_proba(X)[:, 1] == pytest.approx(np.average(noise == "yes", weights=weights))
    X = X[["calls", "months", "fee"]]
    assert AdaBoostClassifier(RuleClassifier(), n_estimators=3).fit(X, y).score(X, y) > (y == "no").mean()


@pytest.mark.parametrize(
    "values",
    [
        [date(2024, 1, 1) + timedelta(n) for n in range(20)],
        [str(date(2024, 1, 1) + timedelta(n)) for n in range(20)],
        [timedelta(n) for n in range(20)],
        [n / 2 for n in range(20)],
        [n >= 10 for n in range(20)],
    ],
)
def test_a_stray_text_counts_as_missing(values, caplog):
    def frame(cells):
        return pd.DataFrame({"x": pd.Series(cells, dtype=object)})

    classifier = RuleClassifier().fit(frame(values * 20), [n >= 10 for n in range(20)] * 20)
    expected = classifier.predict_proba(frame([None, *values]))
    assert expected[1:].argmax(axis=1).tolist() == [0] * 10 + [1] * 10
    assert np.array_equal(classifier.predict_proba(frame(["unknown", *values])), expected)
    assert np.array_equal(classifier.predict_proba(frame(["unknown"])), expected[:1])
    assert "'unknown' in column 'x'" in caplog.text


def test_words_in_place_of_numbers_are_refused_only_where_a_rule_needs_them():
    X, words = pd.DataFrame({"age": np.arange(400) % 40, "note": np.nan}), ["north", "south"] * 200
    classifier = RuleClassifier().fit(X, y := X["age"] >= 20)
    assert classifier.score(X.assign(note=words), y) == 1
    with pytest.raises(rulebase.InputError, match="'age' holds values that cannot be compared"):
        classifier.predict(X.assign(age=words))


def test_features_of_cells_that_became_text():
    rows = mixed().rows()
    features = RuleFeatures("closed", min_support=0.1, top=1000).fit(rows)
    with_strays = features.transform([*rows, ["unknown"] * len(rows[0])]).toarray()
    assert np.array_equal(with_strays[:-1], features.transform(rows).toarray())
    assert not with_strays[-1].any()
    features.fit(flags())
    assert (features.transform(flags().to_numpy().astype(str).tolist()) != features.transform(flags())).nnz == 0
