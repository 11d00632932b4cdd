#import "theme.typ": *

#let signature-block(it) = block(above: 10pt, built-in(text(size: 8.5pt, it.unsigned)))
