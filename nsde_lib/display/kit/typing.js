// The box in which a reader types a formula.

import { read } from "./formula.js";
import { Slip } from "./parse.js";
import { element, marked, plain } from "./text.js";

/** @type {(text: string, slip: Slip) => (Node | string)[]} */
function pointed(text, { at, message }) {
  if (at === undefined) return [message];
  const place = element("mark", {}, text[at] ?? " ");
  const [before, after] = [text.slice(Math.max(0, at - 24), at), text.slice(at + 1, at + 12)];
  return [element("code", {}, before, place, after), ` Character ${at + 1}: ${message}`];
}

/** @type {(lab: import("./mount.js").Lab<any>, name: string, field: import("./state.js").Field) => import("./controls.js").Control} */
export function formulaBox(lab, name, field) {
  const { label = name, variables = [], examples: [example = ""] = [] } = field;
  const input = element("input", {
    type: "text",
    class: "lab-formula",
    name,
    "data-variables": variables.join(" "),
    "aria-label": `${plain(label)}, a formula in ${variables.join(" and ")}`,
    placeholder: example && `type one, such as ${example}`,
    autocapitalize: "off",
    autocomplete: "off",
    autocorrect: "off",
    spellcheck: "false",
    enterkeyhint: "done",
  });
  const message = element("div", { class: "lab-slip", role: "alert" });
  /** @type {string | undefined} */
  let shown;

  /** @type {(parts: (Node | string)[]) => void} */
  function say(parts) {
    message.replaceChildren(...parts);
    input.setAttribute("aria-invalid", String(parts.length > 0));
  }

  function apply() {
    try {
      read(field, input.value);
    } catch (error) {
      if (!(error instanceof Slip)) throw error;
      say(pointed(input.value, error));
      return error.at;
    }
    say([]);
    lab.set({ [name]: input.value.trim() });
  }
  // A phone's keyboard can be closed with no Enter.
  input.addEventListener("change", apply);
  input.addEventListener("keydown", ({ key }) => {
    const at = key === "Enter" ? apply() : undefined;
    if (at !== undefined) input.setSelectionRange(at, at);
  });
  const row = element(
    "div",
    { class: "lab-control lab-typed" },
    marked(`${label} =`),
    input,
    message,
  );
  return {
    element: row,
    show(afresh) {
      if (!afresh && shown === lab.state[name]) return;
      input.value = shown = lab.state[name];
      say([]);
    },
  };
}
