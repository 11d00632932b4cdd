// All text arrives as JSON strings, so none of it is ever read as Typst.
#import "blocks.typ": *
#import "notes.typ": analyst-notes
#import "overview.typ": audit-list

#let doc = json(bytes(sys.inputs.document))
#let accent = rgb(doc.title_color)

#set document(
  title: doc.captions.file,
  author: if doc.author == "" { () } else { doc.author },
  description: doc.banner.badge.word + ". " + doc.banner.sentence,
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

#let masthead(title, roomy, standing: "") = {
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
  let size = if title.clusters().len() > 48 or standing != "" or not roomy { 17pt } else { 24pt }
  show heading: set text(size: size, fill: ink)
  show heading: set block(above: if roomy { 16pt } else { 9pt }, below: if roomy { 15pt } else { 9pt })
  heading(level: 1, outlined: standing != "", bookmarked: true, title)
  if standing != "" {
    if roomy { v(-5pt) }
    block(below: if roomy { 15pt } else { 8pt }, text(size: if roomy { 10pt } else { 8.8pt }, fill: quiet, standing))
  }
}

#let fact-strip(particulars, scope, roomy) = {
  let item((key, value)) = stack(spacing: 4pt, label-text(key), value)
  set text(size: if roomy { 10pt } else { 8.8pt })
  set par(leading: 0.4em)
  grid(
    columns: (1fr,) * 4,
    column-gutter: 8pt,
    row-gutter: if roomy { 11pt } else { 6pt },
    ..particulars.map(item),
    ..scope.map(item),
  )
}

#let banner(it, roomy) = {
  let color = verdict-colors.at(it.badge.verdict)
  let gap = if roomy { 22pt } else { 9pt }
  block(width: 100%, above: gap, below: gap, fill: color.lighten(94%), stroke: (left: 3pt + color), inset: if roomy { 13pt } else { 8pt }, {
    show: built-in
    set par(spacing: if roomy { 9pt } else { 5.5pt })
    par(text(size: if roomy { 19pt } else { 14pt }, weight: "semibold", badge(it.badge)))
    par(text(size: if roomy { 11.5pt } else { 9.8pt }, it.sentence))
    set text(size: if roomy { 10pt } else { 8.8pt })
    it.paragraphs.map(paragraph).join()
  })
}

#let notes(summary, roomy) = block(above: if roomy { 20pt } else { 9pt }, {
  set text(size: if roomy { 10pt } else { 8.2pt })
  show heading: set text(size: if roomy { 10.8pt } else { 9.2pt })
  show heading: set block(above: if roomy { 15pt } else { 7pt }, below: if roomy { 7pt } else { 4pt })
  let lists = (summary.left_out, summary.caveats, summary.limits)
  let length(it) = it.items.map(str.len).sum()
  // The caveats join whichever column is shorter.
  let cut = if roomy or length(summary.left_out) < 1.5 * length(summary.limits) { 2 } else { 1 }
  grid(
    columns: if roomy { (3fr, 2fr) } else if cut == 2 { (1.25fr, 1fr) } else { (1fr, 1.25fr) },
    column-gutter: if roomy { 9mm } else { 5mm },
    lists.slice(0, cut).map(bullets).join(), lists.slice(cut).map(bullets).join(),
  )
})

#let fits(body, share: 1) = measure(body, width: width - 2 * margin.x).height <= share * (height - margin.top - margin.bottom)

// With many audits, each takes one line, to keep their verdicts on page one.
#let overview-page(it) = context {
  let body(roomy) = {
    masthead(doc.title, roomy)
    fact-strip(doc.particulars.items, (), roomy)
    banner(it.banner, roomy)
    audit-list(it, roomy)
    v(6pt)
    bullets(it.guide)
  }
  body(fits(body(true)))
}

// A front page takes the roomiest setting that fits. If none does, the plot goes last and runs on.
#let front-page(chapter) = context {
  let summary = chapter.summary
  let front(roomy) = {
    masthead(chapter.title, roomy, standing: chapter.standing)
    fact-strip(chapter.particulars.items, summary.scope.items, roomy)
    block(above: if roomy { 16pt } else { 7pt }, text(size: if roomy { 11pt } else { 9.3pt }, weight: "semibold", summary.understood))
    banner(summary.banner, roomy)
  }
  let tables(size, pad) = summary.tables.map(data-table.with(size: calc.min(size, 9.3pt), pad: calc.clamp(pad.pt(), 2.2, 4) * 1pt)).join()
  let settings = (
    (true, (size: 10.5pt, pad: 9pt)),
    (true, (size: 9.8pt, pad: 4.5pt)),
    (false, (size: 9.3pt, pad: 4pt)),
    (true, (size: 9pt, pad: 3.5pt, stacked: false)),
    (false, (size: 9pt, pad: 3.5pt, stacked: false)),
    (false, (size: 8.5pt, pad: 2.8pt, stacked: false)),
    (false, (size: 7.8pt, pad: 2pt, stacked: false)),
    (false, (size: 7.2pt, pad: 1.55pt, stacked: false)),
  )
  let page-one((roomy, spacing)) = front(roomy) + forest(summary.forest, ..spacing) + tables(spacing.size, spacing.pad) + notes(summary, roomy)
  let fitting = settings.find(setting => fits(page-one(setting)))
  if fitting != none { page-one(fitting) + pagebreak(weak: true) } else {
    // What follows shares the page that it runs onto.
    front(false) + tables(8.5pt, 2.8pt) + notes(summary, false) + forest(summary.forest, size: 8.5pt, pad: 2.8pt, stacked: false)
  }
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

#if doc.overview != none {
  overview-page(doc.overview)
  // The analyst's words never stand on page one. Without them, the contents follow the overview.
  if doc.notes != none { pagebreak() }
  block(breakable: doc.chapters.map(it => it.sections.len() + 1).sum() > 40, above: 26pt, contents)
  notes-of-analyst
}
#for chapter in doc.chapters {
  pagebreak(weak: true)
  front-page(chapter)
  if doc.overview == none { contents + notes-of-analyst }
  for (number, section) in chapter.sections.enumerate(start: 1) {
    if number == chapter.sections.len() { closing-section(section) } else {
      heading(level: 1, section.title)
      section.blocks.map(any-block).join()
    }
  }
}
#if look.standing != none { analyst-notes(look.standing) }
#if "closing" in pictures { block(above: 20pt, drawing("closing")) }
