"""Regulation (EU) 2024/1689: the parts of Articles 9 and 10 and of Annex IV that concern bias."""

from collections.abc import Iterator

from fairreport.regulations.annex_items import (
    AnnexContext,
    Regulation,
    Requirement,
    describe_comparison,
    describe_history,
    describe_other_models,
    see_section,
)
from fairreport.report.wording.findings import confidence
from fairreport.report.wording.rounding import long_date
from fairreport.report.wording.translation import Phrase, say, say_count
from fairreport.report.wording.words import people_or_ids, safe_text


def _thresholds(context: AnnexContext) -> Iterator[str]:
    audit = context.audit
    if any(finding.limit is not None for finding in audit.findings):
        yield say(
            "Each measure that has a limit is tested against it with {level} confidence.",
            level=confidence(audit),
        )
        yield see_section(say("Method, p-values and provenance"))
    else:
        yield say("No measure was tested against a limit.")
    if "policy_changed" in audit.policy.changes_after_verdict(audit.digest):
        yield say("The policy was changed after a verdict on these data had been seen.")
    elif signed := audit.signed_policy:
        yield say(
            "The policy that sets the measures and limits was signed by {signer} and timestamped "
            "on {date}, which verifying the file checks. That shows that it existed by then, and "
            "not that nobody had seen the data.",
            signer=safe_text(signed.signer),
            date=long_date(signed.time.date()),
        )
    else:
        yield say("Nothing here shows that the limits were set before the data were seen.")


def _biases(context: AnnexContext) -> Iterator[str]:
    yield from describe_comparison(context)
    yield say("It examines the system’s outputs on one data set, and not the training data.")


def _mitigation(context: AnnexContext) -> Iterator[str]:
    yield say("The audit is a means of detection. It prevents and mitigates nothing.")
    yield from describe_other_models(context)
    if context.audit.repair:
        yield see_section(say("Hypothetical: what repair would do"))


def _gaps(context: AnnexContext) -> Iterator[str]:
    yield say("The front page lists the people who were left out, and the caveats.")
    groups = (group for attribute in context.audit.attributes for group in attribute.groups)
    if small := sum(group.status == "too_small" for group in groups):
        yield say_count(
            "{count} group is too small to assess.",
            "{count} groups are too small to assess.",
            small,
        )


def _quality(context: AnnexContext) -> Iterator[str]:
    yield say(
        "The audit used {people}, and gives the size of each group. It takes them to be a random "
        "sample, and cannot show that they are.",
        people=people_or_ids(context.audit, context.audit.rows.used),
    )


def _testing(context: AnnexContext) -> Iterator[str]:
    yield say(
        "This is a dated report of one test for discriminatory impact, with its method and a "
        "digest of its data. Whether it is signed is shown by verifying the file."
    )
    yield see_section(say("Method, p-values and provenance"))


def _limitations(context: AnnexContext) -> Iterator[str]:
    if context.audit.favorable_label is None:
        yield say("No true outcomes were given, so accuracy was not measured for any group.")
    else:
        yield say("Rates of error are given by group.")
        yield see_section(say("Errors by group"))


def _metrics(context: AnnexContext) -> Iterator[str]:
    yield say("The method says what each measure is, and the front page what it does not show.")


RULE = Regulation(
    Phrase("Annex: the EU AI Act"),
    Phrase("This annex concerns what Regulation (EU) 2024/1689 asks of a high-risk AI system."),
    {
        "thresholds": Requirement(
            Phrase("Article 9(8): metrics and thresholds defined in advance"),
            Phrase(
                "Test the system before it is placed on the market or put into service, against "
                "metrics and probabilistic thresholds that were defined beforehand and suit its "
                "intended purpose."
            ),
            _thresholds,
            Phrase(
                "The intended purpose, why these limits suit it, when they were set, and whether "
                "this test came before release."
            ),
        ),
        "biases": Requirement(
            Phrase("Article 10(2)(f): examination for biases"),
            Phrase(
                "Examine the training, validation and testing data for biases that are likely to "
                "affect health and safety, harm fundamental rights or lead to discrimination that "
                "Union law prohibits, above all where outputs influence later inputs."
            ),
            _biases,
            Phrase(
                "Why these groups were chosen, how the other data sets were examined, and whether "
                "outputs feed back into inputs."
            ),
        ),
        "mitigation": Requirement(
            Phrase("Article 10(2)(g): measures against biases"),
            Phrase("Take appropriate measures to detect, prevent and mitigate those biases."),
            _mitigation,
            Phrase("The measures that were taken, and their effect."),
        ),
        "data_gaps": Requirement(
            Phrase("Article 10(2)(h): gaps in the data"),
            Phrase(
                "Identify the gaps or shortcomings in the data that stand in the way of meeting "
                "the Regulation, and how they can be addressed."
            ),
            _gaps,
            Phrase("Any gaps that the audited table cannot reveal, and the plan for each gap."),
        ),
        "data_quality": Requirement(
            Phrase("Article 10(3): quality of the data"),
            Phrase(
                "The data sets are to be relevant, sufficiently representative and, as far as "
                "possible, complete and free of errors, with statistical properties that suit the "
                "people on whom the system is to be used."
            ),
            _quality,
            Phrase(
                "On whom the system is to be used, how well each data set represents them, and "
                "how it was checked for errors."
            ),
        ),
        "testing": Requirement(
            Phrase("Annex IV, point 2(g): validation and testing"),
            Phrase(
                "Document the procedures and data of validation and testing, and the metrics for "
                "accuracy, robustness, other requirements and potentially discriminatory impacts. "
                "Include test logs and all test reports, dated and signed by those responsible."
            ),
            _testing,
            Phrase(
                "The other tests, including those of accuracy and robustness, their logs, and who "
                "is responsible for them."
            ),
        ),
        "limitations": Requirement(
            Phrase("Annex IV, point 3: capabilities and limitations"),
            Phrase(
                "Document the system’s accuracy overall and for specific groups, its foreseeable "
                "unintended outcomes and risks, including discrimination, its human oversight and "
                "the specifications of its input data."
            ),
            _limitations,
            Phrase(
                "The expected accuracy, the foreseeable risks, the human oversight and the "
                "specifications of the inputs."
            ),
        ),
        "metrics": Requirement(
            Phrase("Annex IV, point 4: choice of metrics"),
            Phrase("Describe why the performance metrics are appropriate for this system."),
            _metrics,
            Phrase("Why these measures suit this system and the decisions that it informs."),
        ),
        "monitoring": Requirement(
            Phrase("Annex IV, point 9: monitoring after release"),
            Phrase(
                "Describe how performance is evaluated once the system is on the market, including "
                "the monitoring plan of Article 72(3)."
            ),
            describe_history,
            Phrase("The monitoring plan: what is measured, how often, and who acts on it."),
        ),
    },
)
