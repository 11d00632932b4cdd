#import "theme.typ": *
#import "chart.typ": chart
#import "forest.typ": forest

#let paragraph(it) = par(text(fill: if it.quiet { quiet } else { ink }, {
  if it.lead != "" [#strong(it.lead) ]
  it.text
}))

#let bullets(it) = {
  show: built-in
  heading(level: 2, it.title)
  if it.items.len() == 1 { par(it.items.first()) } else { list(..it.items) }
}

#let facts(it) = block(breakable: false, grid(
  columns: (31mm, 1fr),
  column-gutter: 5pt,
  row-gutter: 7pt,
  ..it.items.map(((key, value)) => (text(fill: quiet, key), value)).flatten(),
))

#let cell(it, small: false) = {
  if it.badge != none { text(size: 0.92em, badge(it.badge)) + if it.text != "" [ #h(1pt) ] }
  text(size: if small { 0.9em } else { 1em }, it.text)
  if it.detail != "" [\ #text(size: 0.88em, fill: quiet, it.detail)]
}

// Beside a column of sentences, the others take the width that they need, within reason.
#let fitted(it, x) = {
  let widths = it.rows.map(row => measure(text(size: 9.3pt, cell(row.at(x)))).width)
  calc.min(calc.max(21mm, calc.max(..widths) + 9pt), if it.head.len() > 4 { 31mm } else { 42mm })
}

// `pad` is the space above and below each row.
#let data-table(it, size: 9.3pt, pad: auto) = context block(breakable: it.rows.len() > 5, above: 1.4em, {
  heading(level: 2, it.title)
  set text(size: size, number-width: "tabular")
  set par(leading: 0.42em)
  set table.cell(breakable: false)
  let count = it.head.len()
  let pad = if pad != auto { pad } else if it.rows.len() > 8 { 3pt } else { 3.6pt }
  let columns = if it.prose == none {
    (1fr, ..(calc.min(40mm, 138mm / (count - 1)),) * (count - 1))
  } else {
    range(count).map(x => if x == it.prose { 1fr } else { fitted(it, x) })
  }
  table(
    columns: columns,
    align: (x, y) => (if x in (0, it.prose) { left } else { right }) + (if y == 0 { bottom } else { top }),
    inset: (x, _) => (y: pad, left: if x == 0 { 0pt } else if x == it.prose { 10pt } else { 6pt }, right: 0pt),
    stroke: (_, y) => (bottom: if y == 0 { 0.6pt + ink } else { 0.3pt + rule }),
    table.header(..it.head.map(name => text(size: 0.92em, fill: quiet, name))),
    ..it.rows.map(row => row.enumerate().map(((x, each)) => cell(each, small: x > 0 and x == it.prose))).flatten(),
    ..note-row(it.note, count),
  )
})

#let legend(entries) = text(size: 8.5pt, entries.map(((role, name)) => {
  let thickness = if role == "group" { 1.5pt } else { 4pt }
  box(width: 11pt, height: thickness, baseline: thickness / 2 - 2.3pt, fill: colors.at(role))
  h(4pt)
  name
}).join(h(12pt)))

#let card(it) = block(breakable: false, above: 16pt, width: 100%, {
  grid(
    columns: (1fr, auto),
    inset: (x, _) => (bottom: 4pt, left: x * 12pt),
    stroke: (bottom: 0.3pt + rule),
    heading(level: 2, it.title), if it.badge != none { strong(badge(it.badge)) },
  )
  set text(size: 9.5pt)
  set par(spacing: 0.75em)
  v(-3pt)
  let figure-of(plot) = stack(
    text(size: 8.8pt, weight: "semibold", fill: quiet, plot.title),
    4pt,
    image(bytes(plot.svg), format: "svg", width: 100%, alt: plot.description),
  )
  let words = it.paragraphs.map(paragraph).join()
  if it.plots.len() == 1 and it.legend == () {
    grid(columns: (1fr, 1fr), column-gutter: 8mm, words, figure-of(it.plots.first()))
  } else { words }
  if it.plots.len() > 1 or it.legend != () {
    block(above: 9pt, below: 3pt, grid(
      columns: (1fr, 1fr),
      column-gutter: 4mm,
      row-gutter: 6pt,
      ..it.plots.map(figure-of),
    ))
    align(center, legend(it.legend))
  }
})

#let any-block(it) = (
  paragraph: it => block(sticky: true, paragraph(it)),
  heading: it => heading(level: 2, it.text),
  bullets: bullets,
  items: it => built-in(list(..it.items)),
  facts: facts,
  table: data-table,
  card: card,
  chart: chart,
  forest: it => block(breakable: it.parts.map(part => part.rows.len()).sum() > 12, above: 14pt, forest(it, size: 9pt, pad: 3pt, stacked: false)),
).at(it.kind)(it)
