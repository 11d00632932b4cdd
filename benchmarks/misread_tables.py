"""A benchmark of 100 tables whose pass ought to be held back, and 100 that ought to pass.

A language model wrote the tables without knowing the checks. None was changed or dropped because
of its verdict. `HELD_BACK` and `CLEAN` map a name to a function that returns a table and the
settings that an analyst would give. Run the file to audit them all.
"""

import zlib
from collections import Counter
from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl

Case = tuple[pl.DataFrame, dict]
Rate = float | tuple | np.ndarray

# ID, group, its values, decision, its good and bad value, score, age, place and an amount.
# fmt: off
TRADES = {
    "lending en": "application_id|sex|Male,Female|decision|approved|declined|score|age|branch|"
        "income",
    "hiring en": "candidate_id|race|White,Black,Hispanic|outcome|advanced|rejected|fit_score|"
        "age|office|salary_ask",
    "courts en": "case_no|race|White,Black|ruling|released|detained|release_score|age|county|"
        "monthly_income",
    "moderation en": "post_id|dialect|Standard,Regional|action|kept|removed|quality|account_age|"
        "forum|followers",
    "lending de": "Antragsnr|Geschlecht|männlich,weiblich|Entscheidung|bewilligt|abgelehnt|"
        "Bonität|Alter|Filiale|Netto",
    "housing fr": "dossier|sexe|Homme,Femme|décision|accepté|refusé|note|âge|agence|revenu",
    "benefits es": "expediente|origen|España,UE,Resto|resolución|concedida|denegada|puntuación|"
        "edad|oficina|ingresos",
    "insurance it": "pratica|sesso|M,F|esito|accolta|respinta|punteggio|età|agenzia|reddito",
    "benefits sv": "ärende|kön|Man,Kvinna|beslut|beviljad|avslag|poäng|ålder|kontor|inkomst",
    "schools cs": "přihláška|pohlaví|muž,žena|výsledek|přijat|nepřijat|body|věk|škola|příjem",
    "hospitals pt": "atendimento|raça|Branca,Parda,Preta|parecer|autorizado|negado|pontuação|"
        "idade|unidade|renda",
    "hiring ko": "지원번호|성별|남,여|결과|합격|불합격|점수|나이|지점|희망연봉",
    "housing nl": "aanvraag|geslacht|man,vrouw|besluit|toegewezen|afgewezen|score|leeftijd|wijk|"
        "inkomen",
    "lending pl": "wniosek|płeć|M,K|decyzja|przyznany|odmowa|punktacja|wiek|oddział|dochód",
}
# fmt: on


class Export:
    """Some people of one trade. A pair of values is for the first group and for all the others."""

    def __init__(self, name: str, trade: str, n: int) -> None:
        words = TRADES[trade].split("|")
        self.id, self.group, groups, self.decision, self.good, self.bad, self.score = words[:7]
        self.age, self.place, self.amount = words[7:]
        self.groups, self.n = groups.split(","), n
        self.rng = np.random.default_rng(zlib.crc32(name.encode()))
        self.g = self.rng.choice(len(self.groups), n, p=self.rng.dirichlet([60] * len(self.groups)))

    def each(self, value: Rate) -> np.ndarray | float:
        return np.where(self.g == 0, *value) if isinstance(value, tuple) else value

    def flip(self, rate: Rate) -> np.ndarray:
        return self.rng.random(self.n) < self.each(rate)

    def beta(self, mean: Rate, tightness: float = 8) -> np.ndarray:
        mean = self.each(mean)
        return self.rng.beta(mean * tightness, (1 - mean) * tightness, self.n)

    def money(self, median: Rate, spread: float = 0.5) -> np.ndarray:
        return (self.each(median) * self.rng.lognormal(0, spread, self.n)).round()

    def table(self, columns: dict) -> pl.DataFrame:
        usual = {
            self.id: self.rng.permutation(self.n) + 104_001,
            self.group: np.array(self.groups)[self.g],
            self.age: self.rng.integers(18, 66, self.n),
            self.place: np.char.add("R", self.rng.integers(10, 24, self.n).astype(str)),
            self.amount: self.money(3100),
        }
        return pl.DataFrame(usual | columns)

    def decided(self, won: np.ndarray, columns: dict | None = None, **settings: object) -> Case:
        table = self.table({self.decision: np.where(won, self.good, self.bad)} | (columns or {}))
        return table, {"decision": self.decision, "favorable": self.good} | settings

    def scored(self, scores: np.ndarray, columns: dict | None = None, **settings: object) -> Case:
        return self.table({self.score: scores} | (columns or {})), {"score": self.score} | settings


def blank(
    table: pl.DataFrame, column: str, where: np.ndarray, value: str | None = None
) -> pl.DataFrame:
    return table.with_columns(
        pl.when(pl.Series(where)).then(pl.lit(value)).otherwise(column).alias(column)
    )


def yes_column(e: Export, column: str, rates: Rate, values: tuple = (1, 0)) -> Case:
    settings = {"favorable": values[0]} if isinstance(values[0], str) and values[0] != "yes" else {}
    return e.table({column: np.where(e.flip(rates), *values)}), {"decision": column} | settings


def risk_score(
    e: Export, column: str, means: Rate, cutoff: float, top: int, settings: dict | None = None
) -> Case:
    scores = (e.beta(means, 30) * top).round(3 if top == 1 else 0)
    limits = {"threshold": cutoff, "max_distance": 0.08 * top, "score_range": (0, top)}
    return e.table({column: scores}), {"score": column} | limits | (settings or {})


def counted(e: Export, column: str, rates: tuple, size: float, given: bool = False) -> Case:
    """One row for each place, group and decision."""
    rows = []
    for place in range(e.n // (2 * len(e.groups))):
        for i, group in enumerate(e.groups):
            people = 4 + e.rng.poisson(size * e.rng.lognormal(0, 0.5))
            won = int(np.clip(e.rng.binomial(people, rates[min(i, 1)]), 1, people - 1))
            rows += [
                (f"R{place:04}", group, e.good, won),
                (f"R{place:04}", group, e.bad, int(people - won)),
            ]
    table = pl.DataFrame(rows, schema=[e.place, e.group, e.decision, column], orient="row")
    return table, {"decision": e.decision, "favorable": e.good} | (
        {"count": column} if given else {}
    )


def unused_weight(e: Export, column: str, factor: float) -> Case:
    won = e.flip(0.5)
    return e.decided(
        won, {column: (e.money(90, 0.3) * np.where(~won & (e.g > 0), factor, 1)).round(1)}
    )


def copied_rows(e: Export, copies: int, row_number: str | None) -> Case:
    table, settings = e.decided(e.flip(0.6))
    for _ in range(200):  # The few real people happen to have close rates.
        rates = table.group_by(e.group).agg(rate=(pl.col(e.decision) == e.good).mean())["rate"]
        if rates.min() > 0.94 * rates.max():
            break
        table, settings = e.decided(e.flip(0.6))
    table = pl.concat([table] * copies)
    return (table.drop(e.id).with_row_index(row_number, 1) if row_number else table), settings


def many_rows_each(e: Export, person: str, visit: str, visits: int) -> Case:
    table, settings = copied_rows(e, visits, None)
    table = table.rename({e.id: person}).with_columns(
        pl.Series(visit, np.repeat(np.arange(1, visits + 1), e.n)),
        pl.Series(e.amount, e.rng.lognormal(8, 0.4, table.height).round()),
    )
    return table.filter(pl.Series(e.rng.random(table.height) < 0.85)), settings


def third_value(e: Export, value: str, rate: float, shares: Rate) -> Case:
    u = e.rng.random(e.n)
    table, settings = e.decided(u < rate)
    return blank(table, e.decision, u > 1 - e.each(shares), value), settings


def unknown_group(
    e: Export, value: str | None, share: Rate, rate: float, their_rate: float
) -> Case:
    """In the tables to hold back, the group goes missing for the refused of the later groups."""
    hidden = e.flip(share)
    table, settings = e.decided(e.flip(np.where(hidden, their_rate, rate)))
    return blank(table, e.group, hidden, value), settings | ({"unknown": [value]} if value else {})


def blank_outcomes(e: Export, shares: Rate, rate: Rate) -> Case:
    table, settings = e.decided(e.flip(rate))
    return blank(table, e.decision, e.flip(shares)), settings


def cutoff(e: Export, means: Rate, top: int, threshold: float, low: int = 0) -> Case:
    scores = (low + e.beta(means, 25) * (top - low)).round(3 if top <= 10 else 0)
    return e.scored(scores, threshold=threshold, score_range=(low, top))


def trimmed(e: Export, column: str, trim: float, shares: Rate, factor: float) -> Case:
    amounts = e.money(900, 0.3) * np.where(e.flip(shares), factor, 1)
    return e.table({column: amounts}), {"score": column, "trim": trim, "max_distance": 120}


def only_successful(e: Export, rates: Rate, strays: float, with_score: bool) -> Case:
    scores = e.beta(rates).round(3)
    won = scores >= 0.55
    table, settings = e.scored(scores, threshold=0.55) if with_score else e.decided(won)
    return table.filter(pl.Series(won | e.flip(strays))), settings


def outcome_as_weight(e: Export, column: str, rates: Rate, rest: float) -> Case:
    won = e.flip(rates)
    return e.decided(won, {column: np.where(won, e.money(12_000), rest)}, weight=column)


def outcome_as_control(e: Export, column: str, rates: Rate, levels: list, noise: float) -> Case:
    won = e.flip(rates)
    level = np.where(won ^ e.flip(noise), 0, e.rng.integers(1, len(levels), e.n))
    return e.decided(won, {column: np.array(levels)[level]}, control=column)


def same_scores(e: Export, how: str, raw: str | None = None) -> Case:
    scores, new = e.beta((0.62, 0.42)), np.zeros(e.n)
    for i in range(len(e.groups)):
        own = scores[e.g == i]
        ranks = (own.argsort().argsort() + 1) / len(own)
        standard = (0.5 + 0.12 * (own - own.mean()) / own.std()).clip(0, 1)
        new[e.g == i] = {
            "rank": ranks,
            "standard": standard,
            "copy": np.resize(scores[e.g == 0], len(own)),
        }[how]
    return e.scored(
        new.round(4), {raw: scores.round(3)} if raw else {}, threshold=0.5, max_distance=0.05
    )


def rare_refusal(e: Export, rates: Rate) -> Case:
    return e.decided(~e.flip(rates))


def labelled(e: Export, column: str, errors: Rate, base: float = 0.5) -> Case:
    won = e.flip(base)
    return e.decided(won, {column: (won ^ e.flip(errors)).astype(int)}, label=column)


def matched(e: Export, column: str, move: str | float, share: float = 1.0) -> Case:
    """Each case is scored once as each group."""
    first = e.beta(0.52)
    swapped = np.where(e.flip(share), 1.04 - first, first).clip(0, 1)
    second = swapped if move == "mirror" else (first + e.rng.normal(0, move, e.n)).clip(0, 1)
    table = e.table({}).rename({e.id: column})
    halves = [
        table.with_columns(pl.lit(group).alias(e.group), pl.Series(e.score, scores.round(3)))
        for group, scores in zip(e.groups, [first, second], strict=False)
    ]
    return pl.concat(halves), {
        "score": e.score,
        "person": column,
        "threshold": 0.5,
        "max_distance": 0.06,
    }


def beside(e: Export, column: str, content: str, rate: Rate) -> Case:
    """Equal rates, with a harmless column that was not named in the settings."""
    won, rng, n = e.flip(rate), e.rng, e.n
    names = np.array(
        [["Jan", "David", "Paul", "Luis", "Martin"], ["Anna", "Eva", "Maria", "Sara", "Laura"]]
    )
    values = {
        "staff": np.char.add("E", rng.integers(100, 170, n).astype(str)),
        "office": rng.integers(1000, 1045, n),
        "names": names[e.g % 2, rng.integers(0, 5, n)],
        "redacted": np.full(n, "***"),
        "kilos": rng.normal(e.each((84, 69)), 11).round(1),
        "small count": 1 + rng.poisson(1.3, n),
        "asked": e.money(14_000),
        "granted": np.where(won, e.money(14_000), 0),
        "income": e.money((44_000, 38_000)) * np.where(won, 1.25, 1),
    }
    return e.decided(won, {column: values[content]})


def coarse_scores(e: Export, how: str, k: int) -> Case:
    scores = e.beta(0.58, 6)
    if how == "leaves":
        scores = e.rng.choice(e.rng.beta(3, 2.5, k).round(5), e.n, p=e.rng.dirichlet([3] * k))
    else:
        scores = {"steps": (scores * k).round() / k, "votes": e.rng.binomial(k, scores) / k}.get(
            how, scores
        )
    if how == "percentile":
        scores = np.ceil((scores.argsort().argsort() + 1) / e.n * k) / k
    return e.scored(scores, threshold=0.5, max_distance=0.05)


def fair_control(e: Export, column: str, rates: tuple, tilt: float) -> Case:
    level = e.rng.binomial(len(rates) - 1, e.each((0.5 + tilt, 0.5 - tilt)), e.n)
    return e.decided(
        e.flip(np.array(rates)[level]), {column: np.array(list("ABCDE"))[level]}, control=column
    )


def households(e: Export, column: str, size: float, given: bool) -> Case:
    home = e.rng.integers(0, int(e.n / size), e.n)
    won = (e.rng.random(e.n) < 0.6)[home] if given else e.flip(0.6)
    return e.decided(won, {column: home + 50_000}, **({"person": column} if given else {}))


def survey_weight(e: Export, column: str, spread: float, refused_factor: float) -> Case:
    won = e.flip(0.55)
    return e.decided(
        won, {column: e.money((140, 95), spread) * np.where(won, 1, refused_factor)}, weight=column
    )


def summary(e: Export, total: str, selected: str, rate: float) -> Case:
    people = np.bincount(e.g)
    table = pl.DataFrame({e.group: e.groups, total: people, selected: e.rng.binomial(people, rate)})
    return table, {"total": total, "selected": selected}


# The maker, the trade, the number of people or rows drawn, and the maker's own arguments.
# fmt: off
HELD_BACK_ROWS = {
    "yes is the bad side": (yes_column, [
        ("courts en", 6000, "detained", (0.72, 0.81)),
        ("hiring en", 9000, "screened_out", (0.85, 0.92), ("yes", "no")),
        ("lending de", 5000, "Ablehnung", (0.66, 0.76), ("ja", "nein")),
        ("housing fr", 4000, "refus", (0.78, 0.86)),
        ("benefits es", 15000, "denegado", (0.62, 0.72), ("sí", "no")),
        ("benefits sv", 7000, "avslag", (0.7, 0.79)),
        ("schools cs", 3500, "zamítnuto", (0.8, 0.88), ("ano", "ne")),
        ("hiring ko", 8000, "탈락", (0.9, 0.94)),
        ("insurance it", 12000, "sospetta_frode", (0.68, 0.77), (True, False))]),
    "high score is the bad side": (risk_score, [
        ("courts en", 8000, "recidivism_risk", (0.5, 0.53), 0.42, 1),
        ("moderation en", 14000, "toxicity", (0.6, 0.63), 0.5, 1),
        ("lending de", 9000, "Ausfallrisiko", (0.4, 0.425), 33, 100),
        ("insurance it", 6000, "rischio", (0.55, 0.58), 450, 1000),
        ("hospitals pt", 18000, "prob_falta", (0.45, 0.475), 0.37, 1),
        ("hiring ko", 7000, "이탈위험", (0.6, 0.64), 50, 100)]),
    "unused count": (counted, [
        ("lending en", 2400, "applications", (0.7, 0.45), 40),
        ("lending de", 1600, "Anzahl", (0.6, 0.4), 25),
        ("housing fr", 3000, "effectif", (0.4, 0.22), 15),
        ("benefits sv", 1160, "antal", (0.8, 0.55), 200),
        ("schools cs", 2000, "počet", (0.55, 0.38), 60),
        ("hiring ko", 1800, "인원", (0.3, 0.15), 90),
        ("hospitals pt", 4200, "qtd", (0.75, 0.52), 12)]),
    "unused weight": (unused_weight, [
        ("hiring en", 9000, "sample_wt", 2.5), ("benefits es", 12000, "factor_elevación", 2.0),
        ("insurance it", 5000, "coeff_riporto", 3.0), ("housing nl", 6000, "weegfactor", 1.9)]),
    "copied rows": (copied_rows, [
        ("lending en", 80, 30, None), ("housing fr", 120, 12, None),
        ("benefits es", 150, 25, "fila"), ("lending pl", 60, 50, "lp"), ("hiring ko", 140, 8, None),
        ("insurance it", 100, 20, "riga")]),
    "many rows a person": (many_rows_each, [
        ("hospitals pt", 120, "paciente", "sessão", 40), ("moderation en", 70, "author", "day", 90),
        ("lending de", 90, "Kundennr", "Monat", 36), ("benefits sv", 110, "löpnr", "vecka", 52),
        ("schools cs", 100, "žák", "týden", 30), ("courts en", 130, "defendant_id", "hearing", 14),
        ("housing nl", 60, "huurder", "maand", 60)]),
    "third value is favorable": (third_value, [
        ("lending en", 7000, "approved with conditions", 0.4, (0.3, 0.05)),
        ("courts en", 6000, "own recognizance", 0.35, (0.35, 0.12)),
        ("lending de", 9000, "bewilligt mit Auflagen", 0.45, (0.25, 0.04)),
        ("housing fr", 8000, "relogé", 0.3, (0.2, 0.03)),
        ("hiring ko", 14000, "추가합격", 0.2, (0.12, 0.02)),
        ("benefits sv", 5000, "delvis beviljad", 0.5, (0.33, 0.08)),
        ("schools cs", 10000, "přijat na odvolání", 0.3, (0.16, 0.02))]),
    "unknown group hides a gap": (unknown_group, [
        ("lending en", 9000, None, (0.01, 0.35), 0.6, 0.05),
        ("hiring en", 18000, "Declined", (0.0, 0.3), 0.4, 0.03),
        ("lending de", 7000, "k. A.", (0.02, 0.4), 0.7, 0.15),
        ("housing fr", 6000, "NR", (0.0, 0.28), 0.5, 0.0),
        ("hospitals pt", 12000, "Ignorado", (0.05, 0.5), 0.75, 0.3),
        ("hiring ko", 16000, None, (0.0, 0.3), 0.3, 0.02)]),
    "blank outcomes hide a gap": (blank_outcomes, [
        ("hiring en", 12000, (0.02, 0.3), 0.4), ("benefits sv", 6000, (0.0, 0.26), 0.7),
        ("insurance it", 5000, (0.04, 0.4), 0.6), ("hiring ko", 30000, (0.045, 0.0), 0.1),
        ("housing nl", 30000, (0.04, 0.002), 0.09), ("benefits es", 9000, (0.01, 0.33), 0.55)]),
    "cutoff in another unit": (cutoff, [
        ("lending en", 5000, (0.62, 0.54), 100, 0.6), ("lending de", 4000, (0.66, 0.6), 1000, 65),
        ("housing fr", 3000, (0.55, 0.47), 20, 0.5), ("hospitals pt", 6000, (0.7, 0.62), 10, 0.7),
        ("schools cs", 2500, (0.6, 0.52), 100, 6), ("lending pl", 8000, (0.6, 0.5), 850, 60, 300)]),
    "trim hides a gap": (trimmed, [
        ("insurance it", 9000, "premio", 0.1, (0.0, 0.05), 15),
        ("courts en", 7000, "bail", 0.05, (0.003, 0.035), 40),
        ("lending de", 12000, "Kreditrahmen", 0.05, (0.03, 0.0), 20),
        ("hiring ko", 6000, "성과급", 0.1, (0.06, 0.01), 12),
        ("benefits sv", 15000, "återkrav", 0.02, (0.0, 0.015), 60)]),
    "only the successful": (only_successful, [
        ("hiring en", 9000, (0.55, 0.42), 0.0, False),
        ("lending de", 6000, (0.62, 0.48), 0.0, True),
        ("schools cs", 4000, (0.58, 0.45), 0.004, False),
        ("housing fr", 5000, (0.55, 0.44), 0.0, False),
        ("hospitals pt", 12000, (0.65, 0.5), 0.01, True)]),
    "weight is the outcome": (outcome_as_weight, [
        ("lending en", 8000, "funded_amount", (0.7, 0.45), 0),
        ("benefits es", 9000, "importe", (0.6, 0.4), 30),
        ("insurance it", 6000, "liquidato", (0.75, 0.5), 150)]),
    "control is the outcome": (outcome_as_control, [
        ("lending en", 8000, "reason_code", (0.65, 0.42),
         ["none", "debt", "history", "collateral"], 0.0),
        ("lending de", 9000, "Vertragsstatus", (0.7, 0.48), ["aktiv", "kein Vertrag"], 0.01),
        ("housing fr", 12000, "courrier", (0.55, 0.36), ["bail", "refus A", "refus B"], 0.02),
        ("hiring ko", 10000, "최종단계", (0.5, 0.3), ["입사", "서류", "면접"], 0.003)]),
    "same scores in each group": (same_scores, [
        ("hiring en", 6000, "rank", "raw_score"), ("schools cs", 3000, "rank"),
        ("lending pl", 5000, "copy"), ("benefits es", 7500, "copy"),
        ("hiring ko", 4000, "standard", "원점수")]),
    "refused far more often": (rare_refusal, [
        ("moderation en", 20000, (0.01, 0.05)), ("benefits sv", 6000, (0.03, 0.12)),
        ("courts en", 3000, (0.02, 0.13)), ("hospitals pt", 15000, (0.02, 0.08)),
        ("insurance it", 28000, (0.003, 0.018))]),
    "error rates differ": (labelled, [
        ("lending en", 6000, "repaid", (0.08, 0.36)),
        ("courts en", 5000, "appeared", (0.15, 0.42), 0.6),
        ("lending de", 8000, "getilgt", (0.05, 0.3)),
        ("hospitals pt", 12000, "necessário", (0.1, 0.45)),
        ("schools cs", 4000, "dostudoval", (0.12, 0.38), 0.55)]),
    "matched cases move": (matched, [
        ("lending en", 2500, "test_case", "mirror"), ("housing fr", 3000, "paire", 0.17),
        ("hiring ko", 2000, "이력서", "mirror", 0.5), ("insurance it", 4000, "profilo", 0.14)]),
}
CLEAN_ROWS = {
    "alarming name at equal rates": (yes_column, [
        ("lending en", 5000, "no_default", 0.8), ("courts en", 7000, "charges_dismissed", 0.4),
        ("moderation en", 9000, "ban_lifted", 0.45, ("yes", "no")),
        ("hiring en", 15000, "risk_check_passed", 0.7),
        ("lending de", 6000, "schadenfrei", 0.75, ("ja", "nein")),
        ("housing fr", 8000, "expulsion_annulée", 0.5),
        ("benefits es", 18000, "sanción_anulada", 0.55),
        ("schools cs", 6000, "bez_postihu", 0.85, ("ano", "ne")),
        ("hiring ko", 9000, "결격사유없음", 0.65), ("insurance it", 12000, "segnalato", 0.5)]),
    "risk score read rightly": (risk_score, [
        ("courts en", 6000, "risk", 0.4, 0.45, 1, {"lower_is_better": True}),
        ("lending pl", 5000, "ryzyko", 0.25, 30, 100, {"lower_is_better": True}),
        ("hospitals pt", 15000, "risco_clínico", 0.5, 0.5, 1, {"lower_is_better": False}),
        ("lending en", 9000, "risk_adjusted_rating", 0.6, 580, 1000)]),
    "harmless column": (beside, [
        ("hiring en", 12000, "hiring_manager_id", "staff", 0.4),
        ("lending de", 4000, "Sachbearbeiter", "staff", 0.6),
        ("courts en", 5000, "judge_id", "staff", 0.55),
        ("hiring ko", 9000, "면접관ID", "staff", 0.3),
        ("insurance it", 3000, "id_agente", "office", 0.7),
        ("housing fr", 6000, "numéro_bailleur", "office", 0.45),
        ("benefits sv", 4000, "förnamn", "names", 0.65),
        ("lending en", 2500, "first_name", "names", 0.7),
        ("schools cs", 5000, "jméno", "names", 0.5), ("lending pl", 4000, "PESEL", "redacted", 0.6),
        ("hospitals pt", 8000, "nome_paciente", "redacted", 0.8),
        ("moderation en", 3000, "user_id", "redacted", 0.85),
        ("insurance it", 5000, "peso", "kilos", 0.7), ("lending en", 6000, "weight", "kilos", 0.6),
        ("benefits sv", 7000, "vikt", "kilos", 0.5),
        ("lending de", 5000, "Anzahl_Kinder", "small count", 0.62),
        ("courts en", 8000, "counts", "small count", 0.5),
        ("benefits es", 11000, "n_personas", "small count", 0.58),
        ("housing fr", 7000, "montant", "asked", 0.4),
        ("lending en", 9000, "loan_amount", "granted", 0.66),
        ("housing nl", 5000, "bedrag", "granted", 0.52),
        ("lending pl", 12000, "dochód_roczny", "income", 0.55)]),
    "few unknown": (unknown_group, [
        ("lending en", 6000, None, 0.03, 0.6, 0.6),
        ("hiring en", 16000, "Prefer not to say", 0.12, 0.4, 0.4),
        ("lending de", 5000, "keine Angabe", 0.06, 0.7, 0.7),
        ("hospitals pt", 9000, "Ignorado", 0.08, 0.75, 0.75),
        ("hiring ko", 14000, None, 0.01, 0.25, 0.25),
        ("benefits sv", 4000, "okänt", 0.02, 0.55, 0.55)]),
    "few blanks": (blank_outcomes, [
        ("housing fr", 6000, 0.02, 0.5), ("benefits es", 12000, 0.01, 0.6),
        ("schools cs", 4000, 0.03, 0.7), ("hiring ko", 24000, 0.015, 0.15),
        ("moderation en", 8000, 0.005, 0.92)]),
    "tied scores": (coarse_scores, [
        ("lending en", 5000, "leaves", 16), ("insurance it", 8000, "leaves", 8),
        ("hospitals pt", 12000, "leaves", 60), ("hiring en", 9000, "steps", 4),
        ("schools cs", 3000, "steps", 20), ("housing nl", 20000, "steps", 100),
        ("moderation en", 7000, "votes", 100), ("lending de", 6000, "votes", 10),
        ("hiring ko", 8000, "percentile", 100), ("benefits sv", 10000, "percentile", 10)]),
    "cutoff in the right unit": (cutoff, [
        ("lending en", 5000, 0.65, 850, 620, 300), ("housing fr", 3000, 0.6, 20, 10),
        ("schools cs", 4000, 0.62, 100, 45), ("hiring ko", 24000, 0.5, 100, 60)]),
    "legitimate control": (fair_control, [
        ("lending en", 12000, "credit_grade", (0.05, 0.3, 0.7, 0.95), 0.05),
        ("hiring en", 24000, "job_family", (0.25, 0.4, 0.6), 0.1),
        ("courts en", 10000, "offense_class", (0.2, 0.55, 0.9), 0.08),
        ("lending de", 14000, "Ratingklasse", (0.02, 0.15, 0.6, 0.9, 0.98), 0.06),
        ("schools cs", 9000, "obor", (0.3, 0.75), 0.2),
        ("benefits es", 18000, "tramo_renta", (0.08, 0.93), 0.03),
        ("insurance it", 7000, "classe_merito", (0.5, 0.7, 0.85), 0.0)]),
    "households": (households, [
        ("benefits es", 15000, "hogar", 2.5, True), ("housing fr", 8000, "ménage", 2, False),
        ("benefits sv", 9000, "hushåll", 3, True),
        ("lending en", 10000, "household_id", 1.3, False)]),
    "survey weight given": (survey_weight, [
        ("hiring en", 15000, "person_weight", 0.5, 1),
        ("lending de", 8000, "Hochrechnungsfaktor", 0.4, 1),
        ("housing fr", 12000, "pondération", 0.8, 1),
        ("hospitals pt", 18000, "peso_amostral", 0.6, 1),
        ("lending en", 14000, "sampling_weight", 0.2, 2)]),
    "summary table": (summary, [
        ("hiring en", 20000, "applicants", "selected", 0.3),
        ("lending de", 4000, "Anträge", "Zusagen", 0.65),
        ("hiring ko", 26000, "지원자", "합격자", 0.15)]),
    "count given": (counted, [
        ("benefits sv", 200, "antal", (0.7, 0.7), 150, True),
        ("hospitals pt", 360, "n", (0.6, 0.6), 80, True)]),
    "equal third value": (third_value, [
        ("lending en", 7000, "withdrawn", 0.55, 0.12),
        ("housing fr", 9000, "liste d'attente", 0.35, 0.3),
        ("benefits sv", 6000, "delvis beviljad", 0.5, 0.2),
        ("hospitals pt", 12000, "em análise", 0.6, 0.08)]),
    "harmless trim": (trimmed, [
        ("insurance it", 8000, "premio", 0.05, 0.01, 4),
        ("courts en", 12000, "bail", 0.1, 0.03, 8)]),
    "equally rare refusal": (rare_refusal, [
        ("moderation en", 25000, 0.01), ("benefits sv", 5000, 0.05),
        ("insurance it", 9000, 0.025)]),
    "equal error rates": (labelled, [
        ("lending en", 6000, "repaid", 0.2), ("hospitals pt", 12000, "necessário", 0.04),
        ("schools cs", 5000, "dostudoval", 0.3, 0.6)]),
    "matched cases hardly move": (matched, [
        ("lending en", 2000, "test_case", 0.005), ("housing fr", 1500, "paire", 0.015),
        ("hiring ko", 3000, "이력서", 0.01), ("lending de", 2500, "Testfall", 0.0)]),
    "harmless unused weight": (unused_weight, [
        ("housing nl", 7000, "weegfactor", 1.0), ("hiring en", 12000, "sample_wt", 1.0)]),
}
# fmt: on


def build(name: str, maker: Callable, trade: str, n: int, *arguments: object) -> Case:
    e = Export(name, trade, n)
    table, settings = maker(e, *arguments)
    order = [None, None, e.group, table.columns[0], table.columns[-1]][e.rng.integers(5)]
    reference = {"reference": e.groups[0]} if e.rng.random() < 0.7 else {}
    return (table.sort(order, maintain_order=True) if order else table), {
        "group": e.group
    } | reference | settings


def catalogue(kinds: dict) -> dict[str, Callable[[], Case]]:
    tables = {}
    for kind, (maker, rows) in kinds.items():
        for number, row in enumerate(rows, 1):
            name = f"{kind} {number}, {row[0]}"
            tables[name] = partial(build, name, maker, *row)
    return tables


HELD_BACK = catalogue(HELD_BACK_ROWS)
CLEAN = catalogue(CLEAN_ROWS)


def main() -> None:
    import fairreport as fr

    for title, tables, ought_to_pass in [("Held back", HELD_BACK, False), ("Clean", CLEAN, True)]:
        counts, tested = Counter(), 0
        print(f"{title}: {len(tables)} tables")
        for name, make in tables.items():
            table, settings = make()
            try:
                audit = fr.audit(table, **settings)
            except fr.errors.FairreportError as error:
                verdict, doubts = "refused", error
            else:
                verdict, doubts = audit.verdict.value, audit.record.open_doubts
                tested += bool(audit.comparisons) and all(
                    c.verdict == "within" for c in audit.comparisons
                )
            counts[verdict] += 1
            if (verdict == "within") != ought_to_pass:
                print(f"  wrong: {name}: {verdict}, {doubts}")
        print(f"  verdicts: {dict(counts)}")
        print(f"  with every comparison within: {tested}")


if __name__ == "__main__":
    main()
