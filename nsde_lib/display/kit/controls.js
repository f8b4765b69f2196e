// The controls that a lab's JSON file asks for, and its presets.

import { digits } from "./numbers.js";
import { same } from "./state.js";
import { button, element, mark, marked, plain } from "./text.js";
import { formulaBox } from "./typing.js";

/** @typedef {import("./mount.js").Lab<any>} Lab */
/** @typedef {import("./state.js").Field} Field */
/**
 * @typedef {object} Control
 * @property {HTMLElement} element
 * @property {(afresh?: boolean) => void} show Catches up with the state. `afresh` also drops what
 *   was typed and never applied.
 */

/** @type {(label: string, ...parts: Node[]) => HTMLElement} */
const group = (label, ...parts) =>
  element(
    "div",
    { class: "lab-control", role: "group", "aria-label": plain(label) },
    marked(label),
    ...parts,
  );

/**
 * Buttons that each make some changes, and stay pressed while those hold.
 * @type {(lab: Lab, label: string, options: [string, object][], kind: string) => Control}
 */
function switches(lab, label, options, kind) {
  const buttons = options.map(([name, changes]) => button(name, () => lab.set(changes)));
  const row = group(label, element("div", { class: kind }, ...buttons));
  row.classList.add(`${kind}-row`);
  if (kind === "lab-presets") options.forEach(([name], i) => (buttons[i].dataset.control = name));
  return {
    element: row,
    show: () =>
      options.forEach(([, changes], i) => {
        const holds = Object.entries(changes).every(([key, value]) => same(value, lab.state[key]));
        mark(buttons[i], "aria-pressed", String(holds));
      }),
  };
}

/**
 * A button that starts `advance` and stops it again.
 * @type {(lab: Lab, begin: () => import("./mount.js").Advance) => Control}
 */
export function playButton(lab, begin) {
  const play = button("", () => lab.play(lab.playing ? undefined : begin()));
  play.className = "lab-play";
  return { element: play, show: () => mark(play, "aria-label", lab.playing ? "Pause" : "Play") };
}

/**
 * Call `apply` when a slider moves. A browser moves it under a finger that is only about to scroll,
 * so a finger counts once it has gone sideways or lifted, and otherwise `undo` is called.
 * @type {(input: HTMLInputElement, apply: () => void, undo: () => void) => void}
 */
function onSlide(input, apply, undo) {
  /** @type {PointerEvent | undefined} */
  let unsure;
  let scrolling = false;
  function settle() {
    if (!unsure || scrolling) return;
    unsure = undefined;
    apply();
  }
  input.addEventListener("pointerdown", (press) => {
    [unsure, scrolling] = [press.pointerType === "touch" ? press : undefined, false];
  });
  input.addEventListener("pointermove", ({ clientX, clientY }) => {
    if (!unsure) return;
    const [dx, dy] = [clientX - unsure.clientX, clientY - unsure.clientY].map(Math.abs);
    if (dx > Math.max(6, dy)) settle();
  });
  input.addEventListener("pointerup", settle);
  input.addEventListener("pointercancel", () => {
    scrolling = Boolean(unsure);
    undo();
  });
  for (const end of ["touchend", "touchcancel"]) {
    input.addEventListener(end, () => ([unsure, scrolling] = [undefined, false]));
  }
  input.addEventListener("input", () => (scrolling ? undo() : unsure || apply()));
}

/** @type {(lab: Lab, name: string, field: Field) => Control} */
function slider(lab, name, { label = "", min, max, step = 0.01, seconds }) {
  const input = element("input", { type: "range", name, min, max, step });
  input.setAttribute("aria-label", plain(label));
  function apply() {
    if (seconds) lab.play(undefined);
    lab.set({ [name]: input.valueAsNumber });
  }
  onSlide(input, apply, () => (input.value = lab.state[name]));
  const shown = element("span", { class: "lab-value", "aria-hidden": "true" });
  const row = group(label, input, shown);
  row.classList.add("lab-slider");
  const play = playButton(lab, () => {
    // A lab opens part of the way through, for the sake of its picture, and plays from the start.
    let at = [max, lab.opening[name]].includes(lab.state[name]) ? min : lab.state[name];
    return (elapsed) => {
      at += ((max - min) * elapsed) / (seconds ?? 1);
      lab.set({ [name]: at });
      return at < max;
    };
  });
  if (seconds) row.prepend(play.element);
  const places = String(step).split(".")[1]?.length ?? 0;
  return {
    element: row,
    show() {
      const text = digits(lab.state[name], places);
      if (shown.textContent !== text) [shown.textContent, input.value] = [text, lab.state[name]];
      play.show();
    },
  };
}

/** @type {(lab: Lab, name: string, field: Field) => Control} */
function control(lab, name, field) {
  const { label = "", choices, max } = field;
  if (field.variables) return formulaBox(lab, name, field);
  if (choices) {
    /** @type {[string, object][]} */
    const options = choices.map((choice) => [choice, { [name]: choice }]);
    return switches(lab, label, options, "lab-choices");
  }
  if (!field.button) return slider(lab, name, field);
  const next = () => lab.set({ [name]: (lab.state[name] + 1) % (max + 1) });
  return { element: button(label, next), show() {} };
}

/** @type {(lab: Lab, spec: import("./state.js").Spec) => {presets: Control[], fields: Control[]}} */
export function controlsFor(lab, spec) {
  const presets = Object.entries(spec.presets);
  return {
    presets: presets.length ? [switches(lab, "Try", presets, "lab-presets")] : [],
    fields: Object.entries(spec.fields)
      .filter(([, field]) => field.label)
      .map(([name, field]) => {
        const made = control(lab, name, field);
        made.element.dataset.control = name;
        return made;
      }),
  };
}
