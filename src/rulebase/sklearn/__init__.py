"""Rules as scikit-learn estimators."""

from importlib.util import find_spec

if find_spec("sklearn") is None:
    raise ImportError("rulebase.sklearn needs scikit-learn. In rulebase's folder, run: pip install '.[sklearn]'")

from rulebase.sklearn.classifier import RuleClassifier
from rulebase.sklearn.features import RuleFeatures

__all__ = ["RuleClassifier", "RuleFeatures"]
