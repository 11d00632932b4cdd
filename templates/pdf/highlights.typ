#import "theme.typ": *

#let highlights(items) = for it in items {
  block(above: 7pt, below: 7pt, built-in[#strong(it.title) #if it.badge != none { badge(it.badge) } #it.text])
}
