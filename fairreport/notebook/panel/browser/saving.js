// Keeps the notebook's saved copy of a panel in step with the screen.
// After a reload, JupyterLab no longer applies Python's updates to an output.

const PANEL_TYPE = "application/vnd.fairreport.panel";
const PROBLEM_TYPE = "application/vnd.fairreport.problem";
const STATE_TYPE = "application/vnd.jupyter.widget-state+json";
const PENDING = "It was still at work on a change.";

const isSame = (one, other) =>
  Object.keys({ ...one, ...other }).every((type) => one?.[type] === other[type]);

export const savedClass = (saved) => `fr-saved-${saved[PANEL_TYPE]}`;

// `_pending` says that the screen holds a change which the saved copy lacks. It stays in the browser.
export function keepSaved(line) {
  keepOutputs(line);
  keepWidgetState(line);
}

// A panel inside another widget is exported from the notebook's widget state. JupyterLab sees no
// change in that as a reason to save, and keeps the old state once it is told to save none.
function keepWidgetState(line) {
  const notebook = line.widget_manager.context?.model;
  // JupyterLab 3 has no getMetadata.
  const widgets = notebook?.getMetadata?.("widgets") ?? notebook?.metadata.get?.("widgets");
  const held = widgets?.[STATE_TYPE]?.state?.[line.model_id]?.state;
  const wanted = { _saved: line.get("_saved"), _pending: Boolean(line.get("_pending")) };
  if (!held || (isSame(held._saved, wanted._saved) && Boolean(held._pending) === wanted._pending))
    return;
  const copy = structuredClone(widgets);
  Object.assign(copy[STATE_TYPE].state[line.model_id].state, wanted);
  if (notebook.setMetadata) notebook.setMetadata("widgets", copy);
  else notebook.metadata.set("widgets", copy);
  notebook.dirty = true;
}

function keepOutputs(line) {
  const saved = line.get("_saved");
  const data = line.get("_pending") ? { ...saved, [PROBLEM_TYPE]: PENDING } : saved;
  const cells = line.widget_manager.context?.model?.cells;
  for (let at = 0; at < (cells?.length ?? 0); at++) {
    const { outputs } = cells.get(at);
    for (let place = 0; place < (outputs?.length ?? 0); place++) {
      const held = outputs.get(place).data;
      if (held[PANEL_TYPE] !== data[PANEL_TYPE]) continue;
      if (!isSame(held, data)) {
        outputs.set(place, { output_type: "display_data", data, metadata: {} });
      }
    }
  }
}

// In any other notebook, the page itself shows whether the copy has fallen behind.
export function isBehind(saved) {
  const [revision] = saved["text/html"].match(/fr-revision-\d+/);
  return document.querySelector(`.${savedClass(saved)}:not(.${revision})`) !== null;
}
