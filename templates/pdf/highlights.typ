#import "theme.typ": *
#import "chart.typ": chart-body

#let words(it) = par[#strong(it.title)#if it.badge != none [ #h(2pt) #badge(it.badge)] #h(3pt) #it.text]

// A row names itself, but a period's figure needs a caption.
#let small-chart(it) = {
  if it.layout == "periods" { block(below: 3pt, text(size: 8.2pt, fill: quiet, it.title)) }
  chart-body(it, small: true)
}

// Those with a chart stand two across, and an odd one has its chart beside it.
#let highlights(items) = if items != () {
  show: built-in
  set par(leading: 0.45em)
  for row in items.filter(it => it.chart != none).chunks(2) {
    let cells = if row.len() == 1 { (words(row.first()), small-chart(row.first().chart)) } else {
      row.map(it => words(it) + block(above: 5pt, small-chart(it.chart)))
    }
    block(above: 9pt, below: 7pt, breakable: false, grid(
      columns: (1fr, 1fr),
      column-gutter: 7mm,
      inset: (top: 4pt),
      stroke: (top: 0.3pt + rule),
      ..cells,
    ))
  }
  for it in items.filter(it => it.chart == none) { block(above: 7pt, below: 7pt, words(it)) }
}
