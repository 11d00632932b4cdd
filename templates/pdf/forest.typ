#import "theme.typ": *

#let bar(axis, mark, height) = pdf.artifact(block(width: 100%, height: height, {
  let middle = height / 2
  let cap = calc.min(4pt, height * 0.33)
  let color = verdict-colors.at(mark.badge.verdict)
  if mark.bar != none {
    let it = mark.bar
    place(line(
      start: (it.low * 100%, middle),
      end: (it.high * 100%, middle),
      stroke: (paint: color, thickness: 1.3pt, dash: if it.provisional { (2pt, 1.5pt) }),
    ))
    for end in (it.low, ..if not it.runs_on { (it.high,) }) {
      place(line(start: (end * 100%, middle - cap), end: (end * 100%, middle + cap), stroke: 0.7pt + color))
    }
    if it.runs_on {
      place(dx: 100% - 1pt, dy: middle - 2.3pt, polygon(fill: color, (0pt, 0pt), (3.5pt, 2.3pt), (0pt, 4.6pt)))
    }
    if it.point != none {
      let side = calc.min(5.2pt, height * 0.52)
      place(dx: it.point * 100% - side / 2, dy: middle - side / 2, shape(mark.badge.verdict, side))
    }
  }
}))

#let ruler(axis) = pdf.artifact(block(width: 100%, height: 9pt, {
  for (at, name) in axis.ticks {
    place(dx: at * 100% - 20pt, box(width: 40pt, align(center, text(size: 7.5pt, fill: quiet, name))))
    place(dx: at * 100%, dy: 6.8pt, line(angle: 90deg, length: 2.2pt, stroke: 0.5pt + quiet))
  }
}))

// The band and the parity line fill the cell, however tall a wrapped name makes it.
#let track(axis, mark, pad) = table.cell(inset: 0pt, breakable: false, {
  if axis.band != none {
    let (from, to) = axis.band
    place(top, dx: from * 100%, rect(width: (to - from) * 100%, height: 100%, fill: band))
  }
  place(top, dx: axis.parity * 100%, rect(width: 0.4pt, height: 100%, fill: rule.darken(20%)))
  bar(axis, mark, 2 * pad + 6pt)
})

#let reading(mark, between) = {
  let weight = if mark.badge.verdict == "outside" { "semibold" } else { "regular" }
  mark.value
  if mark.other != "" { text(size: 0.82em, " " + mark.other) }
  between
  text(fill: verdict-colors.at(mark.badge.verdict), weight: weight, mark.badge.word)
}

// When `stacked`, a row takes two lines, which leaves more width for the bars.
#let forest(it, size: 9.8pt, pad: 5pt, stacked: true) = context {
  show: built-in
  set text(size: size, number-width: "tabular")
  set par(leading: 0.45em)
  let head(body) = text(size: 8.5pt, fill: quiet, body)
  // A second estimate in brackets takes its room from the bar, and fits on no single line.
  let long = it.parts.any(part => part.rows.any(row => row.marks.any(mark => mark.other != "")))
  let stacked = stacked or long
  let (name, _, rate) = it.head
  let heads = if stacked { (name, rate) } else { it.head }
  let measures = it.axes.len()
  // So does a verdict longer than any in English, which would leave its "not" on the line above.
  let wordy = it.parts.any(part => part.rows.any(row => row.marks.any(mark => mark.badge.word.clusters().len() > 12)))
  let second = (if long { 9mm } else { 0mm }) + (if theme.wide_letters { 5mm } else { 0mm }) + (if wordy and not long { 5mm } else { 0mm })
  let track-width = if measures == 1 { 72mm } else if stacked { 33mm - second / 2 } else { 25mm }
  let reading-width = if stacked { 22.5mm + second } else { auto }
  let count = heads.len() + 2 * measures
  let limit(axis) = text(size: 7.6pt, fill: quiet, axis.subtitle)
  // A limit that wrapped would leave its last number among the ticks, so it goes under the title.
  let raised = stacked and it.axes.any(axis => {
    measure(built-in(limit(axis))).width > reading-width - if axis == it.axes.last() { 6pt } else { 10pt }
  })
  heading(level: 2, it.title)
  table(
    columns: (1fr, ..(auto,) * (heads.len() - 1), ..(track-width, reading-width) * measures),
    align: (x, _) => horizon + if x > 0 and x < heads.len() { right } else { left },
    inset: (x, _) => (
      y: pad,
      left: if x == 0 { 3pt } else if x < heads.len() { 10pt } else { 6pt },
      right: if x == heads.len() - 1 { 12pt } else if x == heads.len() + 1 and measures > 1 { 4pt } else { 0pt },
    ),
    stroke: (_, y) => if y > 1 { (bottom: 0.3pt + rule) },
    table.header(
      ..heads.map(title => table.cell(rowspan: 2, inset: (bottom: 3pt), {
        align(bottom, head(title))
      })),
      ..it.axes.map(axis => table.cell(colspan: 2, inset: (left: 0pt, top: 2pt, bottom: 5pt), {
        text(size: 9pt, weight: "semibold", axis.title)
        if raised { linebreak() + limit(axis) }
      })),
      ..it.axes.map(axis => (
        table.cell(inset: 0pt, align(bottom, ruler(axis))),
        table.cell(inset: (top: 0pt, bottom: 4pt), if not raised { align(bottom, limit(axis)) }),
      )).flatten(),
      table.hline(stroke: 0.6pt + ink),
    ),
    ..for part in it.parts {
      let title = [#text(weight: "semibold", part.title) #text(fill: quiet, part.subtitle)]
      (table.cell(colspan: count, fill: wash, breakable: false, inset: (y: calc.clamp(pad.pt(), 2.2, 5) * 1pt), title),)
      for row in part.rows {
        let named = if stacked [#row.name \ #head(row.headcount)] else { row.name }
        (table.cell(breakable: false, named), ..if not stacked { (row.people,) }, row.rate)
        if row.marks == () {
          (table.cell(colspan: 2 * measures, inset: (left: 0pt), text(fill: quiet, row.remark.join(" "))),)
        }
        for (axis, mark) in it.axes.zip(row.marks) {
          (track(axis, mark, pad), reading(mark, if stacked { linebreak() } else [~#h(1pt)]))
        }
      }
      if part.rest != "" { (table.cell(colspan: count, breakable: false, inset: (y: calc.clamp(pad.pt(), 2.2, 5) * 1pt), part.rest),) }
    },
    ..note-row(it.note, count),
  )
}
