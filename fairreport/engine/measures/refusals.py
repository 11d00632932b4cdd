"""Settings that ask for what cannot be measured on these data. Each is refused by name."""

from fairreport.engine.layout import Layout
from fairreport.errors import InputError, option, quoted
from fairreport.records.audit import OutcomeRule, Scale
from fairreport.records.settings.composition import refuse_clash
from fairreport.records.settings.setup import Setup


def check_request(
    setup: Setup, scale: Scale | None, rule: OutcomeRule, layouts: list[Layout]
) -> None:
    policy, designs = setup.policy, setup.columns.designs
    if policy.method == "proved" and scale:
        refuse_clash("proved", option("method", "proved"), designs)
        if scale.range is None:
            raise InputError(
                f"{option('method', 'proved')} needs the range of possible scores. Declare it "
                f"with {option('score_range')}."
            )
    if policy.max_total_variation and not rule.categories:
        raise InputError(
            f"{option('max_total_variation')} compares the categories of a {option('decision')} "
            f"column. Name one. In a table of counts, give a row to each, with {option('count')}."
        )
    for name in ("min_ber", "max_adverse_ratio"):
        if getattr(policy, name) and not rule.chosen:
            raise InputError(
                f"{option(name)} is a limit on outcomes. Give a {option('threshold')} or a "
                f"{option('decision')} column."
            )
    for layout in (each for each in layouts if each.picked and policy.one_sided):
        raise InputError(
            f"{option('one_sided')} needs a reference that is fixed in advance, and the data would "
            f"pick that of {quoted(layout.partition.name)}. Give {option('reference')}, or "
            f"{option('reference_rule', 'largest')}."
        )
