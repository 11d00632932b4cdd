// Brings the page in line with new HTML, and keeps its elements, so that focus and drags go on.

const keyOf = (node) => `${node.nodeName} ${node.dataset?.key ?? ""} ${node.type ?? ""}`;

export function morph(present, wanted, isBusy) {
  const spare = [...present.childNodes];
  const pairs = [...wanted.childNodes].map((node) => {
    const index = spare.findIndex((old) => keyOf(old) === keyOf(node));
    return [index < 0 ? null : spare.splice(index, 1)[0], node];
  });
  for (const node of spare) node.remove();
  let next = present.firstChild;
  for (const [kept, node] of pairs) {
    if (kept && kept === next) next = next.nextSibling;
    else present.insertBefore(kept ?? node, next);
    if (kept) update(kept, node, isBusy);
  }
}

function update(kept, node, isBusy) {
  if (node.nodeType !== Node.ELEMENT_NODE) {
    if (kept.nodeValue !== node.nodeValue) kept.nodeValue = node.nodeValue;
    return;
  }
  const isControl = node.matches("input:not([type=password]), select, textarea");
  const { value, checked } = isControl && isBusy(kept) ? kept : node;
  for (const name of kept.getAttributeNames()) {
    if (!node.hasAttribute(name)) kept.removeAttribute(name);
  }
  for (const { name, value: text } of node.attributes) {
    if (kept.getAttribute(name) !== text) kept.setAttribute(name, text);
  }
  morph(kept, node, isBusy);
  if (isControl && kept.value !== value) kept.value = value;
  if (isControl && kept.type === "checkbox") kept.checked = checked;
}

// A notebook can hold several panels, and several views of one.
export function parseHtml(html, prefix) {
  const template = document.createElement("template");
  template.innerHTML = html;
  for (const name of ["id", "for", "list", "aria-labelledby", "aria-describedby"]) {
    for (const node of template.content.querySelectorAll(`[${name}]:not(.fr-paper *)`)) {
      node.setAttribute(name, prefix + node.getAttribute(name));
    }
  }
  const walker = document.createTreeWalker(template.content, NodeFilter.SHOW_TEXT);
  const layout = [];
  while (walker.nextNode()) {
    if (/^\n+$/.test(walker.currentNode.nodeValue)) layout.push(walker.currentNode);
  }
  // Left in, line breaks between tags would make elements change places, and so lose focus.
  for (const node of layout) node.remove();
  return template.content;
}
