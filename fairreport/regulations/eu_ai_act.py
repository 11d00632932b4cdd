"""The parts of the AI Act that concern bias: Regulation (EU) 2024/1689, as amended by 2026/1744."""

from collections.abc import Iterator

from fairreport.regulations.annex_items import (
    AnnexContext,
    Regulation,
    Requirement,
    attribute_names,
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
        yield see_section(say("Technical appendix"))
    else:
        yield say("No measure was tested against a limit.")
    if "policy_changed" in audit.policy.changes_after_verdict(audit.digest):
        yield say("The policy was changed after a verdict on these data had been seen.")
    elif signed := audit.signed_policy:
        yield say(
            "{signer} signed the measures and limits, with a timestamp of {date}. Verifying the "
            "file checks both. They do not prove that nobody had seen the data by then.",
            signer=safe_text(signed.signer),
            date=long_date(signed.time.date()),
        )
    else:
        yield say("Nothing here shows that the limits were set before the data were seen.")


def _biases(context: AnnexContext) -> Iterator[str]:
    yield from describe_comparison(context)
    yield say("It examines the system’s outputs on one data set, and not the training data.")


def _mitigation(context: AnnexContext) -> Iterator[str]:
    yield say("The audit can detect bias. It does not prevent or reduce it.")
    yield from describe_other_models(context)
    if context.audit.repair:
        yield see_section(say("Hypothetical: what repair would do"))


def _gaps(context: AnnexContext) -> Iterator[str]:
    yield say("The audit notes who was left out, and what the data lack.")
    yield see_section(say("Technical appendix"))
    groups = (group for attribute in context.audit.attributes for group in attribute.groups)
    if small := sum(group.status == "too_small" for group in groups):
        yield say_count(
            "{count} group is too small to assess.",
            "{count} groups are too small to assess.",
            small,
        )


def _quality(context: AnnexContext) -> Iterator[str]:
    yield say(
        "The audit used {people}. It assumes that they are a random sample, and cannot check that.",
        people=people_or_ids(context.audit, context.audit.rows.used),
    )


def _sensitive_data(context: AnnexContext) -> Iterator[str]:
    yield say(
        "The audit uses data on {attributes}. It does not check whether those are special "
        "categories, or whether these conditions were met.",
        attributes=attribute_names(context.audit),
    )


def _testing(context: AnnexContext) -> Iterator[str]:
    yield say(
        "This is the dated report of one test for discriminatory impact. Only verifying the file "
        "proves who signed it, if anyone did."
    )
    yield see_section(say("Technical appendix"))


def _limitations(context: AnnexContext) -> Iterator[str]:
    if context.audit.favorable_label is None:
        yield say("No actual outcomes were given, so accuracy was not measured for any group.")
    else:
        yield say("Each group is compared with its actual outcomes.")
        yield see_section(say("Errors by group"))


def _metrics(context: AnnexContext) -> Iterator[str]:
    yield say("The technical appendix defines each measure, and page one says what was not tested.")


RULE = Regulation(
    Phrase("Annex: the EU AI Act"),
    Phrase(
        "This annex concerns what Regulation (EU) 2024/1689, as amended by Regulation (EU) "
        "2026/1744, asks of a high-risk AI system."
    ),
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
        "sensitive_data": Requirement(
            Phrase("Article 4a: sensitive data used to detect bias"),
            Phrase(
                "Use special categories of personal data, such as ethnic origin or health, only "
                "as an exception, with safeguards, and as far as finding and correcting bias "
                "strictly requires. Data protection law still applies, and six conditions must "
                "all hold: (a) other data, even synthetic or anonymized, would not do; (b) reuse "
                "is technically limited, with state-of-the-art security and privacy measures that "
                "include pseudonymization; (c) access is strictly controlled, logged and confined "
                "to authorized people under a duty of confidence; (d) no other party receives or "
                "sees the data; (e) they are deleted when the bias is corrected or their "
                "retention period ends, whichever is sooner; (f) the processing records say why "
                "they were needed and other data would not do."
            ),
            _sensitive_data,
            Phrase("Whether such data were used and, if so, how each condition was met."),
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
