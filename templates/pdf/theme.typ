#let ink = rgb("#1b2430")
#let quiet = rgb("#566070")
#let rule = rgb("#d5d9df")
#let wash = rgb("#f3f5f7")
#let band = rgb("#d9ece4")
#let accent = rgb("#1f3a5f")
#let series-colors = (group: rgb("#2b6cb0"), reference: rgb("#8a929c"))
#let verdict-colors = (
  within: rgb("#12664f"),
  outside: rgb("#a82a22"),
  inconclusive: rgb("#8a5a00"),
  not_assessed: rgb("#566070"),
)

#let label-text(body) = text(size: 7.5pt, fill: quiet, tracking: 0.6pt, upper(body))

// A verdict's shape, in a square of the given side.
#let shape(verdict, side) = {
  let color = verdict-colors.at(verdict)
  let half = side / 2
  box(width: side, height: side, place(if verdict == "outside" {
    polygon(fill: color, (half, -0.05 * side), (1.05 * side, 0.9 * side), (-0.05 * side, 0.9 * side))
  } else if verdict == "inconclusive" {
    polygon(fill: color, (half, -0.08 * side), (1.08 * side, half), (half, 1.08 * side), (-0.08 * side, half))
  } else if verdict == "within" {
    circle(radius: half, fill: color)
  } else {
    circle(radius: half, fill: white, stroke: side / 7 + color)
  }))
}

#let badge(it) = text(fill: verdict-colors.at(it.verdict), box({
  shape(it.verdict, 0.58em)
  h(0.35em)
  it.word
}))
