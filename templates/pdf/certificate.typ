// All text arrives as JSON strings, so none of it is ever read as Typst.
#import "blocks.typ": *
#import "notes.typ": analyst-notes
#import "highlights.typ": highlights
#import "signatures.typ": signature-block

#let doc = json(bytes(sys.inputs.document))
#let accent = rgb(doc.title_color)

#set document(
  title: doc.captions.file,
  author: if doc.author == "" { () } else { doc.author },
  description: doc.summary.banner.badge.word + ". " + doc.summary.banner.sentence,
  keywords: sys.inputs.software,
)
#pdf.attach(
  sys.inputs.attachment,
  bytes(sys.inputs.record),
  relationship: "source",
  mime-type: "application/json",
  description: doc.captions.record,
)

#set text(font: theme.fonts.body, size: 10pt, fill: ink, ..json(bytes(sys.inputs.language)))
#set text(ligatures: false)
#set par(leading: 0.52em, spacing: 0.9em)
#set list(marker: text(fill: quiet)[•], body-indent: 0.4em, spacing: 0.7em)
#set strong(delta: 200)
#show heading: set text(font: theme.fonts.heading, weight: "semibold")
#show heading.where(level: 1): set text(size: 15pt, fill: accent)
#show heading.where(level: 1): set block(above: 26pt, below: 11pt)
#show heading.where(level: 2): set text(size: 10.8pt)
#show heading.where(level: 2): set block(above: 14pt, below: 7pt)
// The built-in sans is much larger than the serif at the same size.
#let shrink = if theme.wide_letters and theme.fonts.body == theme.fonts.text { 0.87 } else { 1 }
#show text: set text(size: shrink * 1em) if shrink != 1
// A long unbroken name may wrap anywhere, or it would print over the next column. It has shrunk already.
#show regex("[\p{Latin}\p{Cyrillic}\p{Greek}\d\p{P}\p{S}]{24,}"): it => text(size: 1em / shrink, it.text.clusters().map(box).join())
// A hash is compared by eye, so it moves to the next line whole.
#show regex("sha256:[0-9a-f]{64}"): box

#let (width, height) = theme.paper.map(side => side * 1mm)
#let look = doc.look
#let pictures = json(bytes(sys.inputs.pictures))
#let drawing(part) = if part in pictures {
  let it = look.pictures.at(part)
  image(bytes(pictures.at(part)), width: it.width / 176 * (width - 34mm), alt: it.description)
}
// The issuer's lines stay in the margin, whatever they hold.
#let in-margin(height, body) = block(width: 100%, height: height, inset: (y: 1.5pt), clip: true, spacing: 4pt, body)
#let below-footer = (if look.footer != "" { 7mm } else { 0mm }) + (if "footer" in pictures { 9mm } else { 0mm })
#let margin = (x: 17mm, top: 16mm, bottom: 19mm + below-footer)
#set page(
  width: width,
  height: height,
  margin: margin,
  header: if look.header != "" { in-margin(8mm, align(right + bottom, text(size: 8pt, fill: quiet, look.header))) },
  footer-descent: 5.7mm,
  footer: context {
    set text(size: 8pt, fill: quiet)
    let name = doc.title.clusters()
    grid(
      columns: (1fr, auto),
      column-gutter: 12pt,
      [#if name.len() > 70 [#name.slice(0, 70).join()…] else [#doc.title] · #doc.captions.footer],
      counter(page).display((now, all) => doc.captions.page.replace("{page}", str(now)).replace("{pages}", str(all)), both: true),
    )
    if look.footer != "" { in-margin(7.5mm, text(size: 7.5pt, look.footer)) }
    if "footer" in pictures { block(spacing: 3pt, drawing("footer")) }
  },
)

#let masthead(title, roomy) = {
  if "letterhead" in pictures {
    block(below: 7pt, drawing("letterhead"))
  } else if doc.logo != "" {
    let picture = bytes(json(bytes(sys.inputs.logo)))
    let height = if roomy { 11mm } else { 6mm }
    let ratio = { let size = measure(image(picture, height: 100pt)); size.width / size.height }
    block(below: 7pt, image(picture, width: calc.min(70mm, height * ratio), alt: doc.captions.logo))
  }
  block(width: 100%, stroke: (top: 2.5pt + rgb(doc.accent)), inset: (top: 9pt), below: 0pt, {
    text(size: 8.5pt, fill: accent, weight: "semibold", tracking: 1.2pt, upper(doc.kicker))
    h(1fr)
    text(size: 8.5pt, fill: quiet, doc.captions.number)
  })
  let size = if title.clusters().len() > 48 or not roomy { 17pt } else { 24pt }
  show heading: set text(size: size, fill: ink)
  show heading: set block(above: if roomy { 16pt } else { 9pt }, below: if roomy { 15pt } else { 9pt })
  heading(level: 1, outlined: false, bookmarked: true, title)
}

#let fact-strip(items, roomy) = {
  let item((key, value)) = stack(spacing: 4pt, label-text(key), value)
  set par(leading: 0.4em)
  grid(columns: (1fr,) * 4, column-gutter: 8pt, row-gutter: if roomy { 11pt } else { 6pt }, ..items.map(item))
  if doc.model != "" { block(above: 7pt, text(size: 8.5pt, fill: quiet, doc.model)) }
}

#let banner(it, roomy) = {
  let color = verdict-colors.at(it.badge.verdict)
  let gap = if roomy { 20pt } else { 10pt }
  block(width: 100%, above: gap, below: gap, fill: color.lighten(94%), stroke: (left: 3pt + color), inset: if roomy { 13pt } else { 9pt }, {
    show: built-in
    set par(spacing: if roomy { 10pt } else { 6.5pt })
    par(text(size: if roomy { 19pt } else { 16pt }, weight: "semibold", badge(it.badge)))
    par(text(size: if roomy { 12pt } else { 11pt }, it.sentence))
    set text(size: if roomy { 11pt } else { 10pt })
    it.paragraphs.map(paragraph).join()
  })
}

#let notes(summary, roomy) = {
  let gap = if roomy { 18pt } else { 9pt }
  let lists = (summary.also_found, summary.not_tested).filter(it => it.items != ())
  // The longer list gets the wider column.
  let share(it) = calc.sqrt(it.items.map(str.len).sum()) * 1fr
  show heading: set block(below: 6pt)
  set list(spacing: if roomy { 0.7em } else { 0.55em })
  block(above: gap, grid(columns: lists.map(share), column-gutter: 7mm, ..lists.map(bullets)))
  block(above: gap, width: 100%, fill: wash, inset: if roomy { 10pt } else { 7pt }, breakable: false, built-in(paragraph(summary.next_step)))
}

#let fits(body, share: 1) = measure(body, width: width - 2 * margin.x).height <= share * (height - margin.top - margin.bottom)

// Page one takes the widest spacing that fits. Its type never shrinks: what cannot fit runs on.
#let front-page(summary) = context {
  let page-one((roomy, spacing)) = {
    masthead(doc.title, roomy)
    fact-strip(doc.particulars.items + summary.scope.items, roomy)
    banner(summary.banner, roomy)
    forest(summary.forest, ..spacing)
    highlights(summary.highlights)
    notes(summary, roomy)
    signature-block(doc.signatures)
  }
  let settings = (
    (true, (size: 10.5pt, pad: 9pt)),
    (true, (size: 10pt, pad: 4.5pt)),
    (false, (size: 10pt, pad: 4pt)),
    (false, (size: 9.3pt, pad: 2.6pt, stacked: false)),
  )
  let fitting = settings.find(setting => fits(page-one(setting)))
  if fitting != none { page-one(fitting) + pagebreak(weak: true) } else { page-one(settings.last()) }
}

#let contents = if doc.contents != "" {
  show outline.entry: set block(above: 0.75em)
  set outline.entry(fill: text(fill: rule.darken(25%), repeat(gap: 0.25em)[.]))
  outline(title: doc.contents, depth: 1)
}
#let notes-of-analyst = if doc.notes != none { analyst-notes(doc.notes) }

// Each way to cut blocks in two: before a block, or between the items of a list.
#let cuts(blocks) = for (at, it) in blocks.enumerate() {
  let (before, after) = (blocks.slice(0, at), blocks.slice(at + 1))
  ((before, (it, ..after)),)
  for item in range(2, if it.kind == "bullets" { it.items.len() } else { 0 }) {
    (((..before, (..it, items: it.items.slice(0, item))), ((kind: "items", items: it.items.slice(item)), ..after)),)
  }
}

// From its first heading on it stays together, so that the last page never holds only a few lines.
#let closing-section(section) = {
  let start = section.blocks.position(it => it.kind == "heading")
  let closing = section.blocks.slice(start).map(any-block).join()
  if start == 0 { closing = heading(level: 1, section.title) + closing } else {
    heading(level: 1, section.title)
    section.blocks.slice(0, start).map(any-block).join()
  }
  context if fits(closing, share: 0.7) { block(breakable: false, above: 16pt, closing) } else {
    // Of a longer one, the last two fifths of a page do.
    let halves = cuts(section.blocks.slice(start)).rev().map(sides => sides.map(side => side.map(any-block).join()))
    let (first, last) = halves.find(((_, last)) => not fits(last, share: 0.4))
    if start == 0 { heading(level: 1, section.title) }
    first
    block(breakable: not fits(last), above: 0.8em, last)
  }
}

#front-page(doc.summary)
#contents
#notes-of-analyst
#for (number, section) in doc.sections.enumerate(start: 1) {
  if number == doc.sections.len() { closing-section(section) } else {
    heading(level: 1, section.title)
    section.blocks.map(any-block).join()
  }
}
#if look.standing != none { analyst-notes(look.standing) }
#if "closing" in pictures { block(above: 20pt, drawing("closing")) }
