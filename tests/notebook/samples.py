"""Notes and notebooks for the export tests."""

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

NOTES = """\
# Why we ran this audit

The model was **retrained in March** on *two more years* of data, with `min_leaf=50`. The
[model card](https://example.org/card) has the details, or [write to us](mailto:risk@example.org).

### What we found

1. The gap comes mostly from hours worked.
   - It halves among full-time workers.
   - It is ~~gone~~ smaller above the cutoff.
2. No proxy was removed.

| Quarter | Applicants | Approved |
|---|--:|--:|
| First | 4,210 | 12.5% |
| Second | 3,980 | 13.1% |

```python
audit = fr.audit(scores, score="score", group="sex")
```

> Review again after the next retraining.

![Approvals by month](https://example.org/chart.png)
"""

AWKWARD_NOTES = "\n\n".join(
    [
        "###### Deepest first",
        "# ● Within the limit",
        "#### Skips two",
        "#",
        "# &nbsp;",
        "## [Linked `code`](https://example.org)\n### c\n#### d\n##### e\n###### f",
        '<script>alert(1)</script> <img src="https://example.org/x.png"> <div class="fr-banner">',
        "[script](javascript:alert(1)) [file](file:///notes.txt) [near](a.html) [](http://example.org)",
        "![](data:image/png;base64,AAAA) #panic() $x^2$ {{ 7*7 }} \x1b[2J \u202egnp &#27; a  \nb",
        "-\n- # Heading in a list\n\n  | a |\n  |---|\n  | b |",
        ">",
        "0. zero\n1. one",
        "| | |\n|---|:-:|\n| | x |",
        "| only | head |\n|---|---|",
        "|" + " Column_name |" * 14 + "\n|" + "---|" * 14 + "\n|" + " 1,234,567.89 |" * 14,
        "---",
        "\n".join("  " * depth + f"- level{depth}" for depth in range(20)),
        "```\n" + "W" * 200 + "\n\n\ttabbed\n```",
        "```\n```",
        "<https://example.org/" + "long/" * 40 + ">",
        *["A paragraph that makes the notes run over several pages. " * 8] * 14,
        "The last word.",
    ]
)


def showing(*results, **metadata):
    """A cell that has been run, and displays audits or certificates."""
    outputs = [new_output("display_data", result._repr_mimebundle_()) for result in results]
    return new_code_cell(outputs=outputs, metadata=metadata)


def note(text):
    return new_markdown_cell(text, metadata={"tags": ["fairreport"]})


def notebook(*cells, **metadata):
    return new_notebook(cells=list(cells), metadata=metadata)


def saved(path, *cells):
    nbformat.write(notebook(*cells), path)
    return path
