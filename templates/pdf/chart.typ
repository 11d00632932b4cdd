// Names and figures are text, and only the drawing beside them is an artifact.
#import "theme.typ": *
#import "forest.typ": bar

#let across(item, height) = {
  pdf.artifact({
    for (span, thickness, paint) in ((item.band, height, band), (item.solid, 0.62 * height, colors.group.lighten(25%))) {
      if span != none {
        let (from, to) = span
        place(horizon + left, dx: from * 100%, rect(width: (to - from) * 100% + 0.4pt, height: thickness, fill: paint))
      }
    }
  })
  if item.bar != none { bar(none, item, height) } else { block(height: height) }
}

#let rows(it, height) = {
  let name-width = calc.max(..it.items.map(item => measure(item.name).width)) + 6pt
  let parts = (
    item => text(fill: quiet, item.detail),
    item => item.value,
    item => if item.badge != none { badge(item.badge) },
  ).zip((it.items.any(item => item.detail != ""), true, it.items.any(item => item.badge != none)))
  let parts = parts.filter(((_, used)) => used).map(((part, _)) => part)
  layout(space => table(
    columns: (calc.min(name-width, 0.36 * space.width), 1fr, ..(auto,) * parts.len()),
    align: (x, _) => horizon + if x == 0 or (x == parts.len() + 1 and it.items.any(item => item.badge != none)) { left } else { right },
    inset: (x, _) => if x == 0 { (y: 2pt, right: 5pt, left: 0pt) } else if x == 1 { 0pt } else { (left: 6pt, rest: 0pt) },
    stroke: none,
    ..it.items.map(item => (item.name, align(left, across(item, height)), ..parts.map(part => part(item)))).flatten(),
  ))
}

#let upright(item, before, after, height) = pdf.artifact(block(width: 100%, height: height, stroke: (bottom: 0.5pt + colors.axis), {
  set align(left)
  let y(position) = (1 - position) * height
  let point(of) = if of != none and of.bar != none { of.bar.point }
  if item.band != none {
    let (from, to) = item.band
    place(dy: y(to), rect(width: 100%, height: (to - from) * height, fill: band))
  }
  for (x, neighbor) in ((0%, before), (100%, after)) {
    if point(item) != none and point(neighbor) != none {
      place(line(start: (50%, y(point(item))), end: (x, y((point(item) + point(neighbor)) / 2)), stroke: 0.6pt + colors.axis))
    }
  }
  if item.bar != none {
    let (it, color) = (item.bar, verdict-colors.at(item.badge.verdict))
    place(line(start: (50%, y(it.low)), end: (50%, y(it.high)), stroke: (paint: color, thickness: 1.1pt, dash: if it.provisional { (2pt, 1.5pt) })))
    if it.runs_on { place(dx: 50% - 2pt, dy: -1pt, polygon(fill: color, (0pt, 3pt), (2pt, 0pt), (4pt, 3pt))) }
    if it.point != none { place(dx: 50% - 2.5pt, dy: y(it.point) - 2.5pt, shape(item.badge.verdict, 5pt)) }
  }
}))

#let periods(it, height, between) = {
  let padded = (none, ..it.items, none)
  grid(columns: (1fr,) * it.items.len(), align: center, ..it.items.enumerate().map(((at, item)) => {
    upright(item, padded.at(at), padded.at(at + 2), height)
    block(above: 3pt, inset: (x: 1.5pt), {
      item.name
      linebreak()
      item.value
      if item.badge != none { between + text(size: 0.92em, fill: verdict-colors.at(item.badge.verdict), item.badge.word) }
    })
  }))
}

#let chart-body(it, small: false) = context {
  show: built-in
  set text(size: if small { 8.5pt } else if it.layout == "rows" { 9.3pt } else if it.items.len() > 9 { 7.6pt } else { 8.5pt }, number-width: "tabular")
  set par(leading: 0.4em)
  context if it.layout == "rows" { rows(it, if small { 10pt } else { 13pt }) } else {
    periods(it, if small { 8mm } else { 21mm }, if small [ ] else { linebreak() })
  }
}

#let chart(it) = block(breakable: it.items.len() > 20, above: 1.4em, width: 100%, {
  heading(level: 2, it.title)
  chart-body(it)
  if it.note != "" { block(above: 6pt, text(size: 8.2pt, fill: quiet, it.note)) }
})
