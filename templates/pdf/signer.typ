// One signer's block, on a page of the size of its place.
#import "theme.typ": *

#let it = json(bytes(sys.inputs.document))
#let (width, height) = json(bytes(sys.inputs.size)).map(side => side * 1pt)
#let inset = (left: 5pt, right: 2pt, y: 2.5pt)

#set document(title: it.heading, keywords: sys.inputs.software)
#set page(width: width, height: height, margin: 0pt, fill: none)
#set text(font: theme.fonts.text, fill: ink, ligatures: false, ..json(bytes(sys.inputs.language)))
#set par(leading: 0.3em)
#show regex("[\p{Latin}\p{Cyrillic}\p{Greek}]{24,}"): word => word.text.clusters().map(box).join()

#let small(size, body) = text(size: size * if theme.wide_letters { 0.85 } else { 1 }, body)
#let pairs = it.fingerprint.split(":")
#let lines(scale) = stack(
  spacing: 2.6pt,
  small(7pt, text(fill: quiet, it.heading)),
  small(9pt * scale, strong(it.name)),
  small(7.5pt * scale, it.role),
  text(size: 5.4pt, font: theme.fonts.code, pairs.chunks(16).map(half => half.join(":")).join(linebreak())),
)

// A long name or role is set smaller.
#let fitted = context {
  let fits(scale) = measure(lines(scale), width: width - inset.left - inset.right).height <= height - 2 * inset.y
  let scales = range(20, 5, step: -1).map(step => step / 20)
  lines(scales.find(scale => fits(scale) or scale == scales.last()))
}

// The field that shows this is tagged in the certificate, so its drawing carries no tags of its own.
#pdf.artifact(block(width: 100%, height: 100%, fill: wash, stroke: (left: 3pt + accent), inset: inset, clip: true, align(horizon, fitted)))
