from itertools import combinations

import numpy as np
import pytest
from support.cli import BASKETS, EXAMPLES, baskets

import rulebase

pytest.importorskip("sklearn")
pd = pytest.importorskip("pandas")

from sklearn.linear_model import LogisticRegression  # noqa: E402
from sklearn.model_selection import GridSearchCV  # noqa: E402
from sklearn.pipeline import make_pipeline  # noqa: E402
from sklearn.utils.estimator_checks import parametrize_with_checks  # noqa: E402

from rulebase.sklearn import RuleClassifier, RuleFeatures  # noqa: E402


@parametrize_with_checks([RuleClassifier(), RuleFeatures(min_support=0.05), RuleFeatures("closed", min_support=0.2)])
def test_the_checks_of_scikit_learn(estimator, check):
    check(estimator)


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
