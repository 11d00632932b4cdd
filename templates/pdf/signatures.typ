#import "theme.typ": *

// Typst makes no form fields. It tags and positions these links, and signing turns each into a field.
#let signers-place = link("fairreport:signature", box(width: 100%, height: 16mm))

#let signature-block(it) = block(above: 9pt, width: 100%, breakable: false, built-in({
  set par(leading: 0.4em)
  block(below: 5pt, text(size: 8.5pt)[#strong(it.lead) #it.text])
  if it.places > 0 { grid(columns: (1fr,) * 3, gutter: 2mm, ..(signers-place,) * it.places) }
}))
