"""What a fit found, as text and as JSON."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from math import isfinite, nan
from typing import Any

import numpy as np

import symdens as sd

from ..report.tables import aligned, figures
from ..runtime.chunks import is_chunked
from .methods import Outcome
from .running import printable

MOST_PROFILED = 100_000  # observations, beyond which an interval is Wald's
TITLES = {
    "ml": "Maximum likelihood for {}",
    "map": "Mode of the posterior for {}",
    "posterior": "Posterior for {}",
    "maxent": "Maximum entropy",
    "parzen": "Parzen estimate with the {} kernel",
    "compare": "Families ranked by AIC",
}
_SCORES = {"loglik": "log-likelihood", "aic": "AIC", "bic": "BIC", "log_evidence": "log-evidence"}
_SCORES |= {"entropy": "entropy", "mean": "mean", "std": "standard deviation"}
Record = dict[str, Any]


@dataclass(frozen=True)
class Summary:
    text: str
    record: Record

    def json(self) -> str:
        return json.dumps(_plain(self.record), indent=2, allow_nan=False)


def _plain(value: Any) -> Any:
    """JSON has no NaN and no infinity, so they become null."""
    value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    if isinstance(value, Mapping):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    return None if isinstance(value, float) and not isfinite(value) else value


def of(outcome: Outcome, level: float) -> Summary:
    method, data = outcome.method, outcome.data
    family = outcome.derivation.family.name if outcome.derivation else None
    title = TITLES[method].format(family)
    result = outcome.result
    inner = result.best.fit if isinstance(result, sd.Comparison) else result
    omitted = data.omitted + getattr(inner, "omitted", 0)
    shared = {"method": method, "family": family, "omitted": omitted, "read": data.notes}
    if not outcome.grouped:
        record = _record(outcome, result, level)
        body = str(result) if method == "compare" else _table(record, method, level)
        title += f", N = {record['n']:,.10g}" + f" ({omitted:,} omitted)" * bool(omitted)
        return Summary(f"{title}\n\n{body}", shared | record)
    records = dict(sorted(_records(outcome, level), key=lambda pair: _order(pair[0])))
    keys = dict.fromkeys(key for record in records.values() for key in record)
    columns = {key: {label: r.get(key) for label, r in records.items()} for key in keys}
    if method == "compare":
        body = "\n\n".join(f"Group {printable(str(k))}\n{result[k]}" for k in records)
    else:
        body = _groups(records)
    title += f", by column {printable(data.labels['by'][0])}"
    title += f" ({omitted:,} omitted)" * bool(omitted)
    return Summary(f"{title}\n\n{body}", shared | {"groups": [*map(str, records)]} | columns)


def _order(label: Any) -> tuple[float, str]:
    """Labels that are numbers come in their order as numbers."""
    with suppress(ValueError):
        if isfinite(number := float(label)):
            return number, str(label)
    return np.inf, str(label)


def _records(outcome: Outcome, level: float) -> Iterator[tuple[Any, Record]]:
    fits = outcome.result
    if not isinstance(fits, sd.Fits):
        yield from ((k, _record(outcome, each, level, False)) for k, each in fits.items())
        return
    keys = ["loglik", "status", "note", "n", *["aic", "bic"] * (outcome.method == "ml")]
    columns = {key: getattr(fits, key) for key in keys}
    for i, label in enumerate(fits):
        named = {k: {n: v[i] for n, v in getattr(fits, k).items()} for k in ("params", "stderr")}
        yield label, named | {key: column[i] for key, column in columns.items()}


def _record(outcome: Outcome, result: Any, level: float, alone: bool = True) -> Record:
    record: Record = {"params": {}, "stderr": {}, "loglik": nan, "status": "solved"}
    if isinstance(result, sd.NoSolutionError):
        return record | {"status": "no_solution", "note": str(result)}
    if isinstance(result, sd.Comparison):
        ranking = [
            {"family": r.name, **_point(r.fit), "delta_aic": r.delta_aic, "delta_bic": r.delta_bic}
            for r in result
        ]
        best = {"family": result.best.name, **_point(result.best.fit)}
        return best | {"ranking": ranking, "left_out": result.left_out}
    if isinstance(result, sd.Fit):
        record = _point(result, outcome.method == "ml")
        return record | (_interval(outcome, result, level) if alone else {})
    if outcome.method == "posterior":
        record |= {"params": result.mean, "n": result.n, "hyperparameters": result.params}
        with suppress(sd.NoSolutionError):
            record["stderr"] = {n: np.sqrt(v) for n, v in result.variance.items()}
        with suppress(sd.NoSolutionError):  # there is none under an improper prior
            record["log_evidence"] = result.log_evidence
        with suppress(sd.NoSolutionError):
            record |= {"interval": result.interval(level), "interval_method": "credible"}
        return record | {"level": level}
    if alone:
        weights = outcome.keywords.get("weights")
        record["n"] = len(outcome.data.x) if weights is None else float(weights.sum())
    if outcome.method == "parzen":
        record["params"] = {"h": result.h}
    else:
        multipliers = {f"lambda_{j}": each for j, each in enumerate(result.multipliers)}
        record |= {"params": result.params or multipliers, "multipliers": result.multipliers}
        record |= {"means": getattr(result, "means", None), "entropy": result.entropy()}
    with suppress(sd.NoSolutionError):
        record |= {"mean": result.mean(), "std": result.std()}
    return record


def _point(fit: sd.Fit, criteria: bool = True) -> Record:
    keys = ["params", "stderr", "loglik", "status", "note", "n", *["aic", "bic"] * criteria]
    return {key: getattr(fit, key) for key in keys}


def _interval(outcome: Outcome, fit: sd.Fit, level: float) -> Record:
    x = outcome.data.x
    if not (is_chunked(x) or len(x) > MOST_PROFILED):
        with suppress(sd.SymdensError):  # arrays have no profile
            return {"interval": fit.interval(level), "interval_method": "profile", "level": level}
    return {"interval": fit.interval(level, "wald"), "interval_method": "Wald", "level": level}


def _shown(value: Any, digits: int = 6) -> str:
    return "–" if value is None or np.isnan(value).all() else figures(value, digits)


def _table(record: Record, method: str, level: float) -> str:
    names = ["mean", "std. dev."] if method == "posterior" else ["estimate", "std. error"]
    table = [["", *names, f"{100 * level:g}% {record.get('interval_method')} interval"]]
    for name, value in record["params"].items():
        ends = record.get("interval", {}).get(name, (nan, nan))
        interval = " to ".join(map(_shown, ends)).replace("– to –", "–")
        table.append([name, _shown(value), _shown(record["stderr"].get(name), 3), interval])
    width = 4 if "interval" in record else 3 if record["stderr"] else 2
    scores = [
        f"{words} {f'{value:.2f}' if key in ('loglik', 'aic', 'bic') else _shown(value)}"
        for key, words in _SCORES.items()
        if not np.isnan(value := record.get(key, nan)).all()
    ]
    lines = [aligned([row[:width] for row in table], right=(1, 2)), "", ", ".join(scores)]
    if updated := record.get("hyperparameters"):
        lines.append(", ".join(f"{name} {_shown(value)}" for name, value in updated.items()))
    if method in ("ml", "map"):
        lines.append(f"status {record['status']}" + f" ({record['note']})" * bool(record["note"]))
    return "\n".join(lines).rstrip()


def _groups(records: Mapping[Any, Record]) -> str:
    names = list(dict.fromkeys(name for r in records.values() for name in r["params"]))
    table = [["group", "N", *(word for name in names for word in (name, "±")), "loglik", "status"]]
    notes = []
    for label, r in records.items():
        values = (
            _shown(r[key].get(name), digits)
            for name in names
            for key, digits in (("params", 6), ("stderr", 3))
        )
        label = printable(str(label))
        table.append([label, _shown(r.get("n"), 10), *values, _shown(r["loglik"]), r["status"]])
        notes += [f"{label}: {r.get('note')}"] * bool(r.get("note"))
    columns = [each for each in zip(*table, strict=True) if set(each[1:]) != {"–"}]
    text = aligned(list(zip(*columns, strict=True)), right=range(1, len(columns) - 1))
    return "\n".join([text, *[""] * bool(notes), *notes])
