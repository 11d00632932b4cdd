"""Print the table of docs/designs.md that says what works with each design."""

from fairreport.settings.columns import CLASHES, DESIGNS, Clash

ROWS = {
    "": 'The other designs, `p`, `trim`, `scale`, `method="clt"`, labels, categories, '
    "`relative_to`, `top`, `every_cutoff`, `by`, stages, `trend`",
    "by person": "`plan`, `compare`, `explain`",
    "what_if_repair": "The repair curve of scores",
    "count": "`count`",
    "total": "`total`",
    "proved": '`method="proved"`',
    "selection_tests": "`selection_tests`",
    "profile": "The tables of Local Law 144",
    "best_cutoff_error_rate": "The best cutoff's BER",
    "unknown_range": "The range for people of unknown group",
}
_BY_PERSON = Clash(("ranked_within",), "They count people, and not lists.", refused=True)


def matrix() -> str:
    lines = [["", *(f"`{design}`" for design in DESIGNS), "Why not"], ["---"] * (len(DESIGNS) + 2)]
    lines.append([ROWS[""], *["yes"] * len(DESIGNS), ""])
    for feature, clash in ({"by person": _BY_PERSON} | CLASHES).items():
        answer = "no" if clash.refused else "left out"
        cells = [answer if design in clash.designs else "yes" for design in DESIGNS]
        lines.append([ROWS[feature], *cells, clash.why])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


if __name__ == "__main__":
    print(matrix())
