"""The settings of each public call, for type checkers.

Generated from the settings records by `python scripts/keyword_types.py`. Do not edit.
"""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date as Day
from os import PathLike
from typing import Any, Literal, TypedDict


class _Columns(TypedDict, total=False):
    group: str | int | Sequence[str | int] | None
    score: str | int | None
    relative_to: str | int | None
    decision: str | int | None
    stage: str | int | Sequence[str | int] | None
    furthest_stage: str | int | None
    label: str | int | None
    count: str | int | None
    total: str | int | None
    selected: str | int | None
    by: str | int | None
    weight: str | int | None
    person: str | int | None
    control: str | int | Sequence[str | int] | None
    ranked_within: str | int | None
    group_probabilities: str | Sequence[str] | Mapping[str, str | Mapping[Any, str]] | None


class _Policy(TypedDict, total=False):
    max_distance: float | str | None
    p: float | None
    alpha: float | None
    trim: float | str | None
    scale: Literal["linear", "log"] | None
    unit: str | None
    min_impact_ratio: float | None
    max_adverse_ratio: float | None
    one_sided: bool | None
    min_ber: float | None
    max_total_variation: float | None
    top: int | str | None
    own_median: bool | None
    lower_is_better: bool | None
    favorable: str | float | Iterable[str | float] | None
    favorable_label: str | float | Iterable[str | float] | None
    reference: str | float | Mapping[str, str | float] | None
    reference_rule: Literal["highest", "largest"] | None
    score_range: Sequence[float] | None
    min_group_size: int | None
    max_missing_share: float | None
    intersections: bool | None
    exclude: str | Sequence[Any] | Mapping[str, Any] | None
    merge: str | Sequence[Any] | Mapping[str, Any] | None
    resolution: float | None
    max_error_gap: float | None
    max_error_ratio: float | None
    max_auc_gap: float | None
    max_bias_gap: float | None
    max_absolute_error_gap: float | None
    max_precision_gap: float | None
    max_calibration_gap: float | None
    max_label_distance: float | str | None
    max_paired_gap: float | str | None
    max_flip_rate: float | None
    selection_tests: bool | None
    every_cutoff: bool | None
    profile: Literal["nyc-ll144", "eu-ai-act", "ny-dfs"] | None
    sex_column: str | None
    race_column: str | Iterable[str] | None
    what_if_repair: bool | None
    tuned_on: str | None
    tuned: str | Iterable[str] | None
    corrected: str | Iterable[str] | None
    unknown: str | float | Iterable[str | float] | Mapping[str, Any] | None
    known: str | float | Iterable[str | float] | Mapping[str, Any] | None
    max_unknown_share: float | None
    proxy_allowance: float | None
    dismiss: str | Iterable[str] | None
    stated: tuple[str, ...] | None


class _Reading(TypedDict, total=False):
    encoding: str | None
    separator: str | None
    decimal: Literal[".", ","] | None
    sheet: str | int | None
    header: bool | None
    names: str | Sequence[str] | None
    header_row: int | None
    skip_first: int | None
    skip_last: int | None
    pad_short_rows: bool | None
    max_groups: int | None
    bands: str | Sequence[str] | Mapping[str, float | Iterable[float]] | None
    unbanded: str | Iterable[str] | None
    where: str | Sequence[str] | Mapping[str, Any] | None


class PolicyKeywords(TypedDict, total=False):
    max_distance: float | str | None
    p: float
    alpha: float
    method: Literal["guarded", "clt", "proved"]
    trim: float | str
    scale: Literal["linear", "log"]
    unit: str | None
    min_impact_ratio: float
    max_adverse_ratio: float | None
    one_sided: bool
    min_ber: float | None
    max_total_variation: float | None
    threshold: float | Literal["median"] | None
    top: int | str | None
    own_median: bool
    lower_is_better: bool
    favorable: str | float | Iterable[str | float] | None
    favorable_label: str | float | Iterable[str | float] | None
    reference: str | float | Mapping[str, str | float] | None
    reference_rule: Literal["highest", "largest"]
    score_range: Sequence[float] | None
    min_group_size: int
    max_missing_share: float
    intersections: bool
    exclude: str | Sequence[Any] | Mapping[str, Any]
    merge: str | Sequence[Any] | Mapping[str, Any]
    resolution: float | None
    max_error_gap: float | None
    max_error_ratio: float | None
    max_auc_gap: float | None
    max_bias_gap: float | None
    max_absolute_error_gap: float | None
    max_precision_gap: float | None
    max_calibration_gap: float | None
    max_label_distance: float | str | None
    max_paired_gap: float | str | None
    max_flip_rate: float | None
    selection_tests: bool
    every_cutoff: bool
    profile: Literal["nyc-ll144", "eu-ai-act", "ny-dfs"] | None
    sex_column: str | None
    race_column: str | Iterable[str]
    what_if_repair: bool
    tuned_on: str | None
    tuned: str | Iterable[str]
    corrected: str | Iterable[str]
    unknown: str | float | Iterable[str | float] | Mapping[str, Any] | None
    known: str | float | Iterable[str | float] | Mapping[str, Any] | None
    max_unknown_share: float
    proxy_allowance: float
    dismiss: str | Iterable[str]
    stated: tuple[str, ...]


class AuditKeywords(_Columns, _Policy, _Reading, total=False):
    rate: str | int | None
    method: Literal["guarded", "clt", "proved"] | None
    threshold: float | Literal["median"] | None


class CertifyKeywords(TypedDict, total=False):
    system: str | None
    model: str | PathLike[str] | None
    issuer: str | None
    period: str | None
    date: Day | str | None
    valid_until: Day | str | None
    data_source: str | None
    distribution_date: Day | str | None
    notes: str | None
    annex: str | PathLike[str] | Mapping[str, str] | None
    theme: str | PathLike[str] | None
    logo: str | PathLike[str] | bytes | None
    accent: str | None
    paper: str | None
    detail: Literal["standard", "full"] | None
    language: str | None


class CompareKeywords(_Columns, _Policy, _Reading, total=False):
    rate: str | int | None
    method: Literal["guarded", "clt", "proved"] | None


class PlanKeywords(_Columns, _Policy, _Reading, total=False):
    method: Literal["guarded", "clt", "proved"] | None
    threshold: float | Literal["median"] | None


class ReadingKeywords(_Reading, total=False):
    pass


class RepairKeywords(_Columns, _Policy, _Reading, total=False):
    rate: str | int | None
    threshold: float | Literal["median"] | None
