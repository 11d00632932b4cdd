#import "theme.typ": *

#let bar(axis, mark, height) = pdf.artifact(block(width: 100%, height: height, {
  let middle = height / 2
  let color = verdict-colors.at(mark.badge.verdict)
  if mark.bar != none {
    let it = mark.bar
    place(line(
      start: (it.low * 100%, middle),
      end: (it.high * 100%, middle),
      stroke: (paint: color, thickness: 1.3pt, dash: if it.provisional { (2pt, 1.5pt) }),
    ))
    for end in (it.low, ..if not it.runs_on { (it.high,) }) {
      place(line(start: (end * 100%, middle - 2pt), end: (end * 100%, middle + 2pt), stroke: 0.7pt + color))
    }
    if it.runs_on {
      place(dx: 100% - 1pt, dy: middle - 2.3pt, polygon(fill: color, (0pt, 0pt), (3.5pt, 2.3pt), (0pt, 4.6pt)))
    }
    if it.point != none {
      let side = calc.min(5.4pt, height * 0.62)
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

#let forest(it, size: 9.5pt, pad: 5pt) = {
  set text(size: size, number-width: "tabular")
  set par(leading: 0.4em)
  let measures = it.axes.len()
  let width = 3 + 2 * measures
  let head(body) = text(size: 8.5pt, fill: quiet, body)
  heading(level: 2, it.title)
  table(
    columns: (1fr, auto, auto, ..it.axes.map(_ => (if measures > 1 { 27mm } else { 58mm }, auto)).flatten()),
    align: (x, _) => horizon + if x in (1, 2) { right } else { left },
    inset: (x, _) => (y: pad, left: if x == 0 { 0pt } else { 6pt }, right: if x == width - 1 { 0pt } else if x > 1 { 9pt } else { 0pt }),
    stroke: (_, y) => if y > 1 { (bottom: 0.3pt + rule) },
    table.header(
      ..it.head.map(name => table.cell(rowspan: 2, inset: (bottom: 3pt), align(bottom, head(name.split(", ").join([,\ ]))))),
      ..it.axes.map(axis => table.cell(colspan: 2, inset: (left: 0pt, top: 0pt, bottom: 4pt), text(size: 9pt, weight: "semibold", axis.title))),
      ..it.axes.map(axis => (
        table.cell(inset: 0pt, align(bottom, ruler(axis))),
        table.cell(inset: (top: 0pt, bottom: 3pt), head(axis.subtitle)),
      )).flatten(),
      table.hline(stroke: 0.6pt + ink),
    ),
    ..for part in it.parts {
      (table.cell(colspan: width, fill: wash, breakable: false, inset: (left: 3pt, y: calc.max(pad * 0.8, 2pt)), [#text(weight: "semibold", part.title) #text(fill: quiet, part.subtitle)]),)
      for row in part.rows {
        (table.cell(breakable: false, inset: (left: 3pt), row.name), row.people, row.rate)
        if row.marks == () {
          (table.cell(colspan: 2 * measures, inset: (left: 0pt), text(fill: quiet, row.remark)),)
        }
        for (axis, mark) in it.axes.zip(row.marks) {
          (track(axis, mark, pad), box[#mark.value #h(1pt) #text(fill: verdict-colors.at(mark.badge.verdict), weight: if mark.badge.verdict == "outside" { "semibold" } else { "regular" }, mark.badge.word)])
        }
      }
    },
  )
  block(above: 5pt, text(size: 8pt, fill: quiet, it.note))
}
