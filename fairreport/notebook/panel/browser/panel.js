// The panel in a browser. Python draws each page, and this sends back what the user does.
import { morph, parseHtml } from "./morph.js";

// Jupyter closes its connection on a message of 10 MiB.
const PIECE = 2 ** 21;
const CONTROLS = "button, input, select";
const SLOW = "Still working. If this lasts, Python may be busy with something else.";

function appendDiv(parent, className, role) {
  const node = parent.appendChild(document.createElement("div"));
  node.className = className;
  if (role) node.setAttribute("role", role);
  return node;
}

function save(name, content) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}

function nameAndValue(control) {
  const group = control.closest("[data-gathers]");
  if (group) {
    const boxes = group.querySelectorAll("[type=text], :checked");
    return [group.dataset.gathers, [...boxes].map((box) => box.value.trim())];
  }
  if (control.type === "checkbox") return [control.dataset.name, control.checked];
  const isMenu = control.matches("select");
  return [control.dataset.name, isMenu ? JSON.parse(control.value) : control.value];
}

// `ask(message, piece)` gives a promise of [reply, file]. `onWait` hears whether
// the screen holds a change that Python has not yet answered.
export function mount(el, ask, onWait = () => {}) {
  const root = appendDiv(el, "fr fr-embedded fr-panel tex2jax_ignore mathjax_ignore");
  const state = appendDiv(root, "fr-link-state", "alert");
  const page = appendDiv(root, "fr-page");
  const tip = appendDiv(root, "fr-tip");
  const prefix = `fr${Math.random().toString(36).slice(2)}-`;
  const typing = new Set();
  let queue = [];
  let current = null;
  let revision = null;
  let lost = false;
  let resting;
  let isKeyDown = false;
  tip.hidden = true;

  const isBusy = (control) =>
    typing.has(control) || queue.some((queued) => queued.name === nameAndValue(control)[0]);

  function show(reply) {
    const around = [];
    for (let at = document.activeElement; page.contains(at); at = at.parentNode) around.push(at);
    revision = reply.revision;
    morph(page, parseHtml(reply.page, prefix), isBusy);
    const sought = reply.focus && page.querySelector(`#${CSS.escape(prefix + reply.focus)}`);
    if (sought) (sought.querySelector("input, select") ?? sought).focus();
    else if (around.length && !around[0].isConnected) {
      // The control in use has gone, so the nearest one takes the focus.
      const near = around.find((node) => node.isConnected && node.querySelector(CONTROLS));
      near?.querySelector(CONTROLS).focus({ preventScroll: true });
    }
    clearTimeout(resting);
    const { then: action, name } = page.querySelector("[data-then]")?.dataset ?? {};
    if (action) resting = setTimeout(() => current || request({ action, name, quiet: true }), 400);
  }

  async function exchange(message, piece) {
    const [reply, file] = await ask({ ...message, revision }, piece);
    if (reply.overtaken) queue = [];
    show(reply);
    if (reply.file) save(reply.file, file);
    return reply;
  }

  async function upload({ name, file }) {
    const bar = Object.assign(document.createElement("progress"), { max: file.size, value: 0 });
    bar.setAttribute("aria-label", "Upload");
    state.replaceChildren(`Uploading ${file.name}`, bar);
    let offset = 0;
    do {
      const piece = await file.slice(offset, offset + PIECE).arrayBuffer();
      const value = { name: file.name, size: file.size, offset };
      if ((await exchange({ action: "upload", name, value }, piece)).failed) return;
      offset += PIECE;
      bar.value = offset;
    } while (offset < file.size && !queue.some((queued) => queued.action === "stop"));
  }

  // One at a time, so that each acts on the page that the one before it left.
  async function work() {
    while (queue.length && !lost) {
      const mine = queue.shift();
      current = mine;
      const late = () => {
        root.classList.add("fr-waiting");
        if (mine.action !== "look") onWait(true);
      };
      const timers = mine.quiet ? [] : [setTimeout(late, 400)];
      if (!mine.file) timers.push(setTimeout(() => lost || state.replaceChildren(SLOW), 5000));
      let said = "";
      try {
        await (mine.file ? upload(mine) : exchange(mine));
      } catch (error) {
        said = `That did not reach Python: ${error.message}`;
      }
      for (const timer of timers) clearTimeout(timer);
      if (!lost) state.replaceChildren(said);
    }
    current = null;
    root.classList.remove("fr-waiting");
    noteTyping();
  }

  function noteTyping() {
    for (const box of typing) if (!box.isConnected) typing.delete(box);
    const isInSettings = [...typing].some((box) => box.closest(".fr-rail"));
    root.classList.toggle("fr-typing", isInSettings);
    if (!lost) onWait(typing.size > 0);
  }

  function startTyping(control) {
    typing.add(control);
    noteTyping();
  }

  // What was typed counts before any button or shortcut does.
  function commitAll() {
    for (const control of typing) if (control.isConnected) commit(control, true);
  }

  function request(message) {
    const last = queue.at(-1);
    // Of a slider's many values, only the newest is worth sending.
    if (message.action === "set" && last?.action === "set" && last.name === message.name)
      queue.pop();
    queue.push(message);
    if (!current) work();
    // Work that the page began by itself shows no wait, until something of the user's is behind it.
    else if (current.quiet) root.classList.add("fr-waiting");
  }

  function commit(control, isFinal = false) {
    typing.delete(control);
    const [name, value] = nameAndValue(control);
    // The first half of a range is not yet a mistake.
    if (!isFinal && control.matches(".fr-bounds input:first-child") && value[0] && !value[1]) {
      typing.add(control);
      return;
    }
    for (const sibling of control.parentNode.children) typing.delete(sibling);
    if (!lost) onWait(true);
    request({ action: "set", name, value });
  }

  function choose(name) {
    const input = Object.assign(document.createElement("input"), { type: "file" });
    input.addEventListener("change", () => request({ name, file: input.files[0] }));
    input.click();
  }

  async function copy(button) {
    const text = button.parentNode.querySelector("pre");
    getSelection().selectAllChildren(text);
    await navigator.clipboard?.writeText(text.textContent);
    button.textContent = navigator.clipboard ? "Copied" : "Press Ctrl+C";
  }

  const on = (type, selector, respond) =>
    page.addEventListener(type, (event) => {
      const found = event.target.closest(selector);
      if (found) respond(found, event);
    });

  on("input", "[type=text], textarea", startTyping);
  on("input", "[type=range], [type=search]", (control) => commit(control));
  on("change", "[type=text], [type=checkbox], select, textarea", (control) => {
    // Arrow keys step through a closed menu, and each step would add an entry.
    const isBrowsing = isKeyDown && control.matches(".fr-draft select, .fr-error select");
    if (isBrowsing) startTyping(control);
    else commit(control);
  });
  on("focusout", "input, select, textarea", (control) => typing.has(control) && commit(control));
  on("keydown", "select", (menu, event) => {
    if (event.key === "Enter" && typing.has(menu)) commit(menu);
    isKeyDown = event.key !== "Enter";
    setTimeout(() => {
      isKeyDown = false;
    });
  });
  on("keydown", "*", (control, event) => {
    if (event.key !== "Escape") return;
    control.blur();
    el.closest("[tabindex]")?.focus({ preventScroll: true });
  });
  on(
    "click",
    "[data-upload]",
    (button, event) => event.detail > 1 || choose(button.dataset.upload),
  );
  on("click", "[data-copy]", copy);
  on(
    "click",
    ".fr-row",
    (row, event) => event.target.closest("button") || row.querySelector("button").click(),
  );
  on("click", "[data-action]", (button, event) => {
    if (event.detail > 1) return; // The second half of a double click.
    commitAll();
    const { action, name, value, secret, reveal } = button.dataset;
    const box = secret && page.querySelector(`[data-name=${secret}]`);
    request({ action, name, value: JSON.parse(value ?? "null"), secret: box ? box.value : "" });
    if (box) box.value = "";
    if (reveal) page.querySelector(reveal).scrollIntoView({ block: "nearest", behavior: "smooth" });
  });
  on("keydown", "[data-enter] input", (box, event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    commit(box);
    request({ action: box.closest("[data-enter]").dataset.enter });
  });
  on("keydown", "[role=tab]", (tab, event) => {
    const tabs = [...tab.parentNode.children];
    const at = tabs.indexOf(tab);
    const next = { ArrowLeft: at - 1, ArrowRight: (at + 1) % tabs.length, Home: 0, End: -1 }[
      event.key
    ];
    if (next === undefined) return;
    event.preventDefault();
    tabs.at(next).focus();
    tabs.at(next).click();
  });
  on("dragover", "[data-drop]", (_, event) => event.preventDefault());
  on("drop", "[data-drop]", (zone, event) => {
    event.preventDefault();
    event.stopPropagation();
    const [file] = event.dataTransfer.files;
    if (file) request({ name: zone.dataset.drop, file });
  });
  page.addEventListener("pointermove", (event) => {
    tip.textContent = event.target.dataset.tip ?? "";
    tip.hidden = !tip.textContent;
    if (tip.hidden) return;
    const frame = root.getBoundingClientRect();
    const left = Math.min(event.clientX - frame.left + 12, frame.width - tip.offsetWidth - 8);
    Object.assign(tip.style, { left: `${left}px`, top: `${event.clientY - frame.top + 16}px` });
  });
  page.addEventListener("pointerleave", () => Object.assign(tip, { hidden: true }));

  request({ action: "look" });
  return {
    root,
    commitAll,
    // A page that another view or Python itself asked for.
    overhear: (reply) => current || show(reply),
    // With words, the panel is out of use for that reason. Without, it is back.
    lose(words = "") {
      if (lost === Boolean(words) && !words) return;
      lost = Boolean(words);
      queue = [];
      page.inert = lost;
      root.classList.toggle("fr-lost", lost);
      state.replaceChildren(words);
      if (!lost) request({ action: "look" });
    },
  };
}
