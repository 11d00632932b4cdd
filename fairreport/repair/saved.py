"""The JSON file of a fitted repair. Every version that was ever written must keep loading."""

import json
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, PositiveFloat, ValidationError, model_validator

from fairreport.errors import InputError, quoted, visible
from fairreport.repair.joint import JointMap
from fairreport.repair.marginal import MarginalMaps
from fairreport.settings.base import Record
from fairreport.stats.barycenter import Barycenter, RepairMethod
from fairreport.stats.sample import Sample
from fairreport.tables.clean.groups import lookalike_key
from fairreport.tables.limits import MAX_PEOPLE

FORMAT, VERSION = "fairreport-repair", 1
Seed = Annotated[int, Field(ge=0, lt=2**32)]
Count = Annotated[int, Field(ge=1, le=MAX_PEOPLE)]


def _require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise ValueError(otherwise)


class Parameters(Record):
    group: int | str
    amount: float = Field(ge=0, le=1)
    method: RepairMethod
    joint: bool
    random_state: Seed | None
    ties: Literal["random", "midpoint"]


class SavedSample(Record):
    values: list[float] = Field(min_length=1)
    counts: list[Count]

    @model_validator(mode="after")
    def _is_a_sample(self) -> Self:
        _require(len(self.values) == len(self.counts), "each value needs one count")
        _require(all(a < b for a, b in pairwise(self.values)), "the values are out of order")
        return self

    @classmethod
    def of(cls, sample: Sample) -> "SavedSample":
        counts = [1] * sample.size if sample.edges is None else np.diff(sample.edges).tolist()
        return cls(values=sample.values.tolist(), counts=counts)

    def restore(self) -> Sample:
        return Sample.from_sorted(np.array(self.values), np.array(self.counts, dtype=np.int64))


class SavedMarginals(Record):
    kind: Literal["marginal"]
    features: list[list[SavedSample]]
    """For each feature, each group's fitted values."""

    def check(self, groups: int, features: int) -> None:
        sizes = list(map(len, self.features))
        _require(sizes == [groups] * features, "each feature needs values for each group")

    def restore(self) -> MarginalMaps:
        samples = ([sample.restore() for sample in feature] for feature in self.features)
        return MarginalMaps(tuple(map(Barycenter, samples)))


class SavedJoint(Record):
    kind: Literal["joint"]
    scale: list[PositiveFloat]
    centers: list[list[list[float]]]
    cells: list[list[int]]
    masses: list[Annotated[float, Field(gt=0, le=1)]] = Field(min_length=1)
    points: list[list[float]]

    def check(self, groups: int, features: int) -> None:
        rows = [self.scale, *self.points, *(row for centers in self.centers for row in centers)]
        _require(set(map(len, rows)) == {features}, "each point needs a value for each feature")
        _require(
            len(self.cells) == len(self.masses) == len(self.points)
            and {len(self.centers), *map(len, self.cells)} == {groups},
            "each point needs a mass, and a cell in each group",
        )
        for centers, joined in zip(self.centers, zip(*self.cells, strict=True), strict=True):
            _require(set(joined) == set(range(len(centers))), "the plan and the cells disagree")

    def restore(self) -> JointMap:
        centers = tuple(map(np.array, self.centers))
        plan = np.array(self.cells, dtype=np.intp), np.array(self.masses), np.array(self.points)
        return JointMap(np.array(self.scale), centers, *plan)


class SavedRepair(Record):
    format: str
    schema_version: int
    parameters: Parameters
    seed: Seed
    columns: list[str] | None
    width: int = Field(ge=2, le=1_000_000)
    group_position: int = Field(ge=0)
    groups: list[str] = Field(min_length=1)
    map: SavedMarginals | SavedJoint = Field(discriminator="kind")

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        named = self.width if self.columns is None else len(self.columns)
        _require(self.group_position < self.width == named, "the columns do not add up")
        distinct = set(map(lookalike_key, self.groups))
        _require(len(distinct) == len(self.groups), "a group is listed twice")
        _require(self.parameters.joint == (self.map.kind == "joint"), "the map is of another kind")
        self.map.check(len(self.groups), self.width - 1)
        return self


def saved_map(fitted: MarginalMaps | JointMap) -> SavedMarginals | SavedJoint:
    """Convert a fitted map to its record."""
    if isinstance(fitted, MarginalMaps):
        features = [
            list(map(SavedSample.of, barycenter.groups)) for barycenter in fitted.barycenters
        ]
        return SavedMarginals(kind="marginal", features=features)
    return SavedJoint(
        kind="joint",
        scale=fitted.scale.tolist(),
        centers=[centers.tolist() for centers in fitted.centers],
        cells=fitted.cells.tolist(),
        masses=fitted.masses.tolist(),
        points=fitted.points.tolist(),
    )


def read_repair(path: Path) -> SavedRepair:
    """Read and validate a saved repair, or raise InputError."""
    place = quoted(path)
    try:
        content = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"{place} cannot be read: {error.strerror}. Check the path.") from None
    except (ValueError, RecursionError):
        content = None
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise InputError(
            f"{place} is not a saved repair, or is cut short. "
            "Give a file that WassersteinRepair.save wrote."
        )
    if content.get("schema_version") != VERSION:
        raise InputError(
            f"{place} has schema_version {quoted(content.get('schema_version'))}, and this "
            f"fairreport reads version {VERSION}. Upgrade fairreport."
        )
    try:
        return SavedRepair.model_validate(content, strict=True)
    except ValidationError as error:
        problem = error.errors()[0]
        where = f" at {quoted('.'.join(map(str, problem['loc'])))}" if problem["loc"] else ""
        reason = visible(problem["msg"].removeprefix("Value error, "))
        raise InputError(f"{place} is damaged{where}: {reason}. Save the repair again.") from None
