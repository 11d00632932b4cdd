"""Groups that the policy merges. The digest stays that of the data, whatever is merged."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairreport.data.clean.codes import MISSING, Grouping
from fairreport.data.clean.groups import lookalike_key
from fairreport.data.table import header_key
from fairreport.data.tally.cells import Tally
from fairreport.errors import InputError, listing, option, quoted, suggestion
from fairreport.records.caveats import Caveat
from fairreport.records.sections.design import Control
from fairreport.records.settings.merges import Merges


def with_merges(tally: Tally, merges: Merges, *, whole: bool = True) -> Tally:
    """Unless these are the `whole` data, they may lack some of the groups."""
    attributes, sums, notes = list(tally.attributes), dict(tally.sums), list(tally.notes)
    names = [each.name for each in attributes]
    for name, wanted in merges.items():
        at = next((i for i, each in enumerate(names) if header_key(each) == header_key(name)), None)
        if at is None:
            raise InputError(
                f"{option('merge')} names the attribute {quoted(name)}, but the audit has "
                f"{listing(names)}.{suggestion(name, names)}"
            )
        old = attributes[at]
        renamed = _new_names(old, wanted, whole)
        groups = tuple(dict.fromkeys(renamed))
        codes = np.array([*map(groups.index, renamed), MISSING], dtype=np.int32)
        if old.probable:
            attributes[at] = replace(old, groups=groups)
            sums = {key: _added(key, each, codes[:-1]) for key, each in sums.items()}
        else:
            attributes[at] = replace(old, groups=groups, codes=codes[old.codes])
        for new in wanted:
            taken = (each for each, to in zip(old.groups, renamed, strict=True) if to == new)
            notes.append(Caveat(code="merged_groups", attribute=old.name, names=(new, *taken)))
    first = len(attributes) - len(tally.controls)
    controls = tuple(
        map(_merged_control, tally.controls, tally.attributes[first:], attributes[first:])
    )
    return replace(
        tally, attributes=tuple(attributes), sums=sums, notes=tuple(notes), controls=controls
    )


def _merged_control(control: Control, old: Grouping, new: Grouping) -> Control:
    rare = set(old.groups) - set(control.levels)
    levels = tuple(each for each in new.groups if each not in rare)
    changes = {"levels": levels, "rare_levels": len(new.groups) - len(levels), "equal_parts": None}
    changes |= {"banded": control.banded or control.balanced, "balanced": False}
    return control if new is old else control.model_copy(update=changes)


def _new_names(attribute: Grouping, wanted: dict[str, tuple[str, ...]], whole: bool) -> list[str]:
    present, new = list(map(lookalike_key, attribute.groups)), dict[str, str]()
    for name, groups in wanted.items():
        for group in groups:
            if whole and lookalike_key(group) not in present:
                raise InputError(
                    f"{option('merge')} names the group {quoted(group)}, which is not in the data. "
                    f"The groups are {listing(attribute.groups)}."
                    f"{suggestion(group, attribute.groups)}"
                )
            if new.setdefault(lookalike_key(group), name) != name:
                raise InputError(f"{option('merge')} puts {quoted(group)} into two groups.")
    renamed = [new.get(key, group) for key, group in zip(present, attribute.groups, strict=True)]
    kept = [lookalike_key(each) for each in wanted] + [key for key in present if key not in new]
    for name in (each for each in wanted if kept.count(lookalike_key(each)) > 1):
        raise InputError(
            f"{option('merge')} makes a group {quoted(name)}, and there is one of that name "
            "already. Choose another name, or merge that group too."
        )
    if whole and len(set(renamed)) < 2:
        raise InputError(
            f"{option('merge')} leaves only one group of {quoted(attribute.name)}. "
            "Keep at least one group out of it."
        )
    return renamed


def _added(name: str, sums: NDArray[Any], codes: NDArray[np.int32]) -> NDArray[Any]:
    """A merged group's probability is the sum of its parts', which carries over to each sum."""
    if sums.ndim == 1:
        return sums
    into = np.eye(codes.max() + 1)[codes]
    if not name.startswith(("moments", "products")):
        return np.asarray(sums @ into)
    (i, j), (k, m) = np.triu_indices(len(into)), np.triu_indices(into.shape[1])
    pairs = into[i][:, k] * into[j][:, m] + (i != j)[:, None] * into[j][:, k] * into[i][:, m]
    return np.asarray(sums @ pairs)
