"""Prints scikit_learn.jsonl: seeded rows, and what scikit-learn makes of them.

A figure is null where scikit-learn calls it undefined.
"""

import json
import warnings

import numpy as np
import sklearn
from sklearn import metrics
from sklearn.calibration import calibration_curve


def defined(value):
    return None if np.isnan(value) else float(value)


def figures(truth, verdicts, scores):
    positive, flagged = (truth > 0).astype(int), (scores >= 0.5).astype(int)
    some, both = positive.any(), 0 < positive.sum() < len(positive)
    nan = {"zero_division": np.nan}
    fpr, tpr, _ = metrics.roc_curve(positive, scores, drop_intermediate=False)
    thresholds = np.unique(scores)[::-1]
    f1s = [metrics.f1_score(positive, scores >= t) for t in thresholds]
    observed, predicted = calibration_curve(positive, scores, pos_label=1, n_bins=10)
    sizes = np.bincount(np.searchsorted(np.linspace(0, 1, 11)[1:-1], scores))
    three = {"y_true": truth, "y_pred": verdicts, "labels": [0, 1, 2], **nan}
    macro = metrics.precision_recall_fscore_support(average="macro", **three)
    by_class = metrics.precision_recall_fscore_support(**three)
    named = {
        "recall": [metrics.recall_score(positive, flagged, **nan)],
        "precision": [metrics.precision_score(positive, flagged, **nan)],
        "f1": [metrics.f1_score(positive, flagged, **nan)],
        "accuracy": [metrics.accuracy_score(positive, flagged)],
        "specificity": [metrics.recall_score(positive, flagged, pos_label=0, **nan)],
        "roc_auc": [metrics.roc_auc_score(positive, scores)],
        "pr_auc": [metrics.average_precision_score(positive, scores) if some else np.nan],
        "recall_at": [tpr[fpr <= rate].max() if both else np.nan for rate in (0.1, 0.01, 0.001)],
        "best_f1": [thresholds[np.argmax(f1s)], max(f1s)] if some else [np.nan] * 2,
        "roc_false_alarms": fpr[1:],
        "roc_recall": tpr[1:],
        "precision_curve": metrics.precision_recall_curve(positive, scores)[0][-2::-1],
        "brier": [metrics.brier_score_loss(positive, scores, pos_label=1)],
        "log_loss": [metrics.log_loss(positive, scores, labels=[0, 1])],
        "predicted": predicted,
        "observed": observed,
        "expected_error": [np.average(abs(observed - predicted), weights=sizes[sizes > 0])],
        "matrix": metrics.confusion_matrix(truth, verdicts, labels=[0, 1, 2]).ravel(),
        "three_way_accuracy": [metrics.accuracy_score(truth, verdicts)],
        "macro": macro[:3],
        "by_class": np.concatenate(by_class[:3]),
    }
    return {name: [defined(value) for value in values] for name, values in named.items()}


def cases():
    random = np.random.default_rng(42)

    def draw(rows, classes, steps):
        truth = random.choice(classes, rows)
        scores = 1 / (1 + np.exp(-random.normal(np.where(truth > 0, 1.5, -1.5), 1.4)))
        verdicts = np.where(random.random(rows) < 0.8, truth, random.choice(classes, rows))
        return truth, verdicts, np.round(scores * steps) / steps

    yield "few ties", *draw(60, [0, 1, 2], 4096)
    yield "many ties", *draw(200, [0, 1, 2], 8)
    yield "rare positives", *draw(1200, [0] * 18 + [1, 2], 64)
    yield "no spam", *draw(30, [0, 1], 16)
    yield "only legitimate", *draw(12, [0], 16)
    yield "only unwanted", *draw(12, [1, 2], 16)
    for name, *columns in [
        ("all tied", [0, 1, 2, 0], [1, 1, 1, 1], [0.5] * 4),
        ("nothing flagged", [0, 1, 0], [0, 0, 0], [0.1, 0.2, 0.25]),
        ("certain and wrong", [0, 2], [2, 0], [1.0, 0.0]),
        ("one row", [0], [0], [0.0]),
    ]:
        yield name, *map(np.array, columns)


warnings.simplefilter("ignore")
for name, truth, verdicts, scores in cases():
    case = {
        "name": name,
        "scikit_learn": sklearn.__version__,
        "truth": truth.tolist(),
        "verdicts": verdicts.tolist(),
        "scores": scores.tolist(),
        "figures": figures(truth, verdicts, scores),
    }
    print(json.dumps(case, separators=(",", ":")))
