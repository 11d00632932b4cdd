// The panel in a notebook.
import { mount } from "./panel.js";
import { isBehind, keepSaved, savedClass } from "./saving.js";

const GONE = "Python has stopped or restarted, so this panel no longer works. Run its cell again.";
const CUT_OFF = "The connection to Python is lost. The panel goes on when it is back.";
const BEHIND = "This notebook did not save the last change. Run this cell again before you export.";

const lineOf = (model) =>
  model.widget_manager.get_model(model.get("_line").replace("IPY_MODEL_", ""));

// A notebook takes single letters as commands. Keys with Ctrl or Cmd, such as Save, stay its own.
function guardKeys({ root, commitAll }, signal) {
  const isOurs = (event) => !(event.ctrlKey || event.metaKey);
  const mark = (event) => {
    root.toggleAttribute("data-lm-suppress-shortcuts", isOurs(event));
    // On the way down, since JupyterLab 3 lets none of its shortcuts reach the panel.
    if (event.key === "s" && !isOurs(event)) commitAll();
  };
  window.addEventListener("keydown", mark, { capture: true, signal });
  root.addEventListener("keydown", (event) => isOurs(event) && event.stopPropagation());
}

function initialize({ model }) {
  lineOf(model).then((line) => {
    const keep = () => line.comm_live && keepSaved(line);
    line.on("change:_saved", keep);
    keep();
  });
}

async function render({ model, el }) {
  const line = await lineOf(model);
  if (line.comm_live === false) {
    el.append(GONE);
    return;
  }
  const { kernel } = model.widget_manager;
  const listening = new AbortController();
  let waiting = null;
  let checking;

  const ask = (message, piece) =>
    new Promise((resolve, reject) => {
      const id = Math.random().toString(36).slice(2);
      // A message can be lost while a page connects. Only asking for the page is safe to repeat.
      const send = (pause) => {
        if (waiting?.id !== id || listening.signal.aborted) return;
        line.send({ ...message, id }, {}, piece ? [piece] : []);
        if (message.action === "look") setTimeout(send, pause, 2 * pause);
      };
      const ending = (settle) => (outcome) => {
        waiting = null;
        settle(outcome);
      };
      waiting = { id, resolve: ending(resolve), reject: ending(reject) };
      send(4000);
    });
  const keep = (isPending) => {
    line.set("_pending", isPending);
    keepSaved(line);
  };
  const panel = mount(el, ask, keep);
  const hiding = el.appendChild(document.createElement("style"));
  const warning = el.appendChild(document.createElement("div"));
  warning.setAttribute("role", "alert");
  guardKeys(panel, listening.signal);

  function heard(reply, buffers) {
    if (reply.to && reply.to === waiting?.id) waiting.resolve([reply, buffers?.[0]]);
    else panel.overhear(reply);
    hiding.textContent = `.${savedClass(line.get("_saved"))} { display: none; }`;
    clearTimeout(checking);
    checking = setTimeout(
      () => warning.replaceChildren(isBehind(line.get("_saved")) ? BEHIND : ""),
      3000,
    );
  }

  let isGone = false;
  function lose(words) {
    isGone ||= words === GONE;
    panel.lose(isGone ? GONE : words);
    if (words) waiting?.reject(new Error(words));
  }
  const closed = () => line.comm_live || lose(GONE);
  const changed = (_, status) => /dead|restarting|terminating/.test(status) && lose(GONE);
  const connected = (_, status) => lose(status === "connected" ? "" : CUT_OFF);

  line.on("msg:custom", heard, listening);
  line.on("comm_live_update", closed, listening);
  line.on("comm:close", () => lose(GONE), listening);
  kernel?.statusChanged?.connect(changed);
  kernel?.disposed?.connect(() => lose(GONE));
  kernel?.connectionStatusChanged?.connect(connected);
  return () => {
    listening.abort();
    line.off(null, null, listening);
    kernel?.statusChanged?.disconnect(changed);
    kernel?.connectionStatusChanged?.disconnect(connected);
  };
}

export default { initialize, render };
