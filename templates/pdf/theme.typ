// The values come from fairreport/report/style.py.
#let theme = json(bytes(sys.inputs.theme))
#let colors = theme.colors.pairs().map(((name, value)) => (name, rgb(value))).to-dict()
#let (ink, quiet, rule, wash, band, accent) = colors
#let verdict-colors = theme.verdicts.pairs().map(((name, look)) => (name, rgb(look.color))).to-dict()

// Verdicts and caveats are never set in an issuer's font, whose letters could be anything.
#let built-in(body) = {
  set text(font: theme.fonts.text)
  show heading: set text(font: theme.fonts.text)
  body
}

#let label-text(body) = text(size: 7.5pt, fill: quiet, tracking: 0.6pt, upper(body))

// A verdict's shape, in a square of the given side.
#let shape(verdict, side) = {
  let color = verdict-colors.at(verdict)
  let (corners, hollow) = theme.verdicts.at(verdict)
  let paint = if hollow { (fill: colors.paper, stroke: side / 7 + color) } else { (fill: color) }
  box(width: side, height: side, place(if corners == () {
    circle(radius: side / 2, ..paint)
  } else {
    polygon(..paint, ..corners.map(corner => corner.map(at => (0.5 + at / 10) * side)))
  }))
}

#let badge(it) = text(font: theme.fonts.text, fill: verdict-colors.at(it.verdict), box({
  shape(it.verdict, 0.58em)
  h(0.35em)
  it.word
}))

// As a table's footer, a note never starts a page without the last row.
#let note-row(note, columns) = if note != "" {
  let words = text(size: 8.2pt, fill: quiet, number-width: "proportional", note)
  let cell = table.cell(colspan: columns, align: left, stroke: (bottom: none), inset: (x: 0pt, top: 5pt, bottom: 0pt), words)
  (table.footer(repeat: false, cell),)
}
