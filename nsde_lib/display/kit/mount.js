// Runs a lab: holds its state, and draws a frame when, and only when, something has changed.

import { controlsFor, playButton } from "./controls.js";
import { read } from "./formula.js";
import { Panel } from "./panel.js";
import { HIGHEST, fitStep } from "./stage.js";
import { clean, difference, fromLink, same } from "./state.js";
import { picture } from "./picture.js";
import { python, takeaways } from "./takeaway.js";
import { button, element, marked, plain } from "./text.js";
import { followTheme } from "./theme.js";
import { Tour } from "./tour.js";

/** @typedef {import("./state.js").State} State */
/** @typedef {(seconds: number) => boolean} Advance Moves time on, and says whether to continue. */

/**
 * @typedef {object} Report
 * @property {Record<string, number | number[]>} values What is drawn, as its Python computes it.
 * @property {string} text The quantity at stake, in a sentence or two.
 * @property {string} [doubt] Why the picture cannot be trusted at this state.
 * @property {string} [broken] The hypothesis of the theorem that this state breaks.
 */

/**
 * @template S, R
 * @typedef {Record<string, (values: Record<string, any>, state: S) => R>} Tests
 */

/**
 * What a lab's own file returns.
 * @template S
 * @typedef {object} Behaviour
 * @property {(state: S) => Report} draw
 * @property {(state: S, changes: Partial<S>) => Partial<S>} [repair] Further changes that restore
 *   what the ranges alone cannot, such as the order of knots.
 * @property {() => void} [greet] Starts any motion, when the lab is first seen and after a reset.
 * @property {Tests<S, boolean>} [claims] What the tour's steps say will be seen.
 * @property {Tests<S, number | undefined>} [scores] What its challenge measures.
 * @property {Record<string, () => Advance | void>} [actions] Its moves that are more than a change
 *   of state, such as training.
 */

/** @template {State} S */
export class Lab {
  /** @type {Panel[]} */
  panels = [];
  /** @type {Advance | undefined} */
  playing;
  /** @type {Report} */
  report = { values: {}, text: "" };
  /** @type {import("./controls.js").Control[]} */
  controls = [];
  theme = /** @type {import("./theme.js").Theme} */ ({});
  /** @type {(state: S) => void} */
  onChange = () => {};
  /** @type {Tour | undefined} */
  tour;
  /** @type {import("./load.js").Source | undefined} */
  source;
  visible = false;
  #stale = true;
  #request = 0;
  #clock = 0;
  #width = 0;
  #said = "";
  #buttons = element("div", { class: "lab-control" });
  #readout = element("div", { class: "lab-readout", role: "status" });
  #ending = new AbortController();
  signal = this.#ending.signal;

  /**
   * @param {HTMLElement} root
   * @param {import("./state.js").Spec} spec
   * @param {(lab: Lab<S>) => Behaviour<S>} build
   * @param {boolean} linked Whether the page's address may hold a state.
   */
  constructor(root, spec, build, linked) {
    this.root = root;
    this.spec = spec;
    const values = Object.entries(spec.fields).map(([name, field]) => [name, field.value]);
    /** @type {S} */
    this.opening = Object.fromEntries(values);
    this.state = this.opening;
    this.sheet = element("div", { class: "lab-sheet" });
    this.behaviour = build(this);

    const { presets, fields } = controlsFor(this, spec);
    const { row, answer } = takeaways(this, linked);
    this.answer = answer;
    this.controls.push(...presets, ...fields);
    const [above, beside] = [presets, fields].map((list) => list.map((each) => each.element));
    if (this.#buttons.querySelector(".lab-play")) beside.unshift(this.#buttons);
    else if (this.#buttons.firstChild) beside.push(this.#buttons);
    if (spec.tour.length) this.tour = new Tour(this, spec.tour);
    const parts = [
      element("div", { class: "lab-controls" }, ...above, ...beside),
      element("div", { class: "lab-panels" }, ...this.panels.map((panel) => panel.element)),
    ];
    // The reader's own move takes over from "Show me".
    for (const part of parts) {
      for (const kind of ["pointerdown", "keydown"]) {
        part.addEventListener(kind, ({ target }) => {
          if (/** @type {Element} */ (target).closest("input, button, .handle")) this.tour?.stop();
        });
      }
    }
    this.sheet.append(
      ...(this.tour?.guide.above ?? []),
      ...parts,
      this.#readout,
      ...(this.tour?.guide.below ?? []),
      row,
      answer,
    );
    root.replaceChildren(this.sheet);
    this.set(this.opening);
    this.#watch();
    this.tour?.open(spec.step);
  }

  /** A new panel, after the others. @param {import("./panel.js").Layout} layout */
  panel(layout) {
    this.panels.push(new Panel(layout, this));
    return this.panels[this.panels.length - 1];
  }

  /** A button among the controls. @param {string} label @param {() => void} press */
  button(label, press) {
    this.#buttons.appendChild(button(label, press)).dataset.control = plain(label);
  }

  /** A play button for a process that no slider holds. @param {() => Advance} begin */
  player(begin) {
    this.controls.push(playButton(this, begin));
    this.#buttons.appendChild(this.controls[this.controls.length - 1].element).dataset.control =
      "play";
  }

  /** The function typed in the field `name`, or nothing if that is empty. @param {keyof S & string} name */
  formula(name) {
    return read(this.spec.fields[name], this.state[name]);
  }

  /** Whether the tour's step leaves out the marks that it calls `word`. @param {string} word */
  hides(word) {
    return this.tour?.narrowed?.hide.includes(word) ?? false;
  }

  /** Whether the reader has asked that nothing move by itself. */
  get calm() {
    return matchMedia("(prefers-reduced-motion: reduce)").matches;
  }

  /** Whether the lab has the whole screen or window to itself. */
  get filling() {
    return document.fullscreenElement === this.root || this.root.matches("[data-fill] *");
  }

  /** Change some of the state. Numbers are brought within their ranges. @param {Partial<S>} given */
  set(given) {
    const changes = /** @type {Partial<S>} */ (difference(this.state, clean(this.spec, given)));
    const asked = { ...this.state, ...changes };
    const repaired = {
      ...asked,
      ...clean(this.spec, this.behaviour.repair?.(asked, changes) ?? {}),
    };
    // What has not changed stays the same array, for `memo` to recognize.
    this.state = { ...this.state, ...difference(this.state, repaired) };
    this.onChange(this.state);
    this.#changed();
  }

  /** The controls follow at once: a frame may come late, and would undo the reader's next move. */
  #changed() {
    for (const control of this.controls) control.show();
    this.redraw();
  }

  /** Take a state from Python. No step's text describes it, so the tour goes to its end. @param {Partial<S>} given */
  adopt(given) {
    const before = this.state;
    try {
      this.set(given);
    } catch (error) {
      this.answer.replaceChildren(
        `Python's setting was not taken. ${/** @type {Error} */ (error).message}`,
      );
    }
    if (!same(before, this.state)) this.tour?.open(this.tour.last);
  }

  /** Call `advance` before each frame, or with none, pause. @param {Advance | undefined} advance */
  play(advance) {
    this.playing = advance;
    this.#clock = 0;
    this.#changed();
  }

  reset() {
    this.play(undefined);
    this.answer.replaceChildren();
    this.set(this.opening);
    for (const control of this.controls) control.show(true);
    this.tour?.open(this.tour.narrowed ? this.spec.step : this.tour.last);
    if (!this.calm) this.behaviour.greet?.();
  }

  redraw() {
    this.#stale = true;
    if (this.visible && !this.#request) {
      this.#request = requestAnimationFrame((now) => this.#frame(now));
    }
  }

  /** Draw now, if a frame is due. */
  flush = () => {
    if (!this.#stale) return;
    this.#stale = false;
    for (const panel of this.panels) panel.measure();
    this.report = this.behaviour.draw(this.state);
    for (const panel of this.panels) panel.finish();
    this.tour?.check();
    // A screen reader should not recite every frame.
    this.#readout.ariaLive = this.playing || this.tour?.showing ? "off" : "polite";
    const { text } = this.report;
    const doubt = [this.report.broken, this.report.doubt].filter(Boolean).join(" ");
    if (this.#said === text + doubt) return;
    this.#said = text + doubt;
    this.#readout.replaceChildren(marked(text), " ", element("strong", {}, marked(doubt)));
  };

  /** @param {number} now */
  #frame(now) {
    // After a pause or a slow frame, time does not leap.
    const seconds = Math.min(0.1, (now - (this.#clock || now)) / 1000);
    this.#clock = now;
    if (this.playing && !this.playing(seconds)) this.play(undefined);
    this.#request = 0;
    this.flush();
    if (this.playing) this.redraw();
  }

  /** What a container query would do, which Safari 15 lacks. */
  #fit() {
    const width = this.root.clientWidth || 768;
    this.sheet.classList.toggle("lab-narrow", width <= 560);
    this.sheet.style.setProperty("--lab-width", `${width}px`);
    if (this.#width && (width !== this.#width || this.sheet.offsetHeight > HIGHEST)) fitStep(this);
    this.#width = width;
    this.redraw();
  }

  #watch() {
    const { root, signal } = this;
    /** @type {(theme: import("./theme.js").Theme) => void} */
    const dress = (theme) => {
      if (theme === this.theme) return;
      this.theme = theme;
      root.style.colorScheme = theme.name;
      for (const key of /** @type {const} */ ([
        "paper",
        "panel",
        "ink",
        "muted",
        "grid",
        "model",
        "other",
        "wrong",
      ])) {
        root.style.setProperty(`--lab-${key}`, theme[key]);
      }
      this.redraw();
    };
    followTheme(/** @type {Element} */ (root.parentElement), dress, signal);
    let greeted = false;
    const sight = new IntersectionObserver((entries) => {
      this.visible = entries[entries.length - 1].isIntersecting;
      if (!this.visible) return;
      const touring = this.tour?.showing || (this.tour?.narrowed && this.tour.index > 0);
      if (!greeted && !this.calm && !touring) this.behaviour.greet?.();
      greeted = true;
      this.redraw();
    });
    const size = new ResizeObserver(() => requestAnimationFrame(() => this.#fit()));
    this.#fit();
    for (const observer of [sight, size]) {
      observer.observe(root);
      signal.addEventListener("abort", () => observer.disconnect());
    }
  }

  close() {
    this.visible = false;
    this.#ending.abort();
  }
}

/** Take the state from the page's address, if it holds one. @param {Lab<State>} lab */
function followLink(lab) {
  try {
    const changes = fromLink(lab.spec);
    if (!changes) return;
    lab.set({ ...lab.opening, ...changes });
    lab.tour?.open(lab.tour.last);
    lab.answer.replaceChildren();
  } catch {
    lab.reset();
    lab.answer.replaceChildren(
      "This link's settings could not be read, so the lab opens as usual.",
    );
  }
  lab.root.scrollIntoView({ block: "center", behavior: "instant" });
}

/**
 * Run a lab in `root`, and offer the contract that the tests use as `root.lab`.
 * @param {HTMLElement} root
 * @param {import("./state.js").Spec} spec
 * @param {(lab: Lab<State>) => Behaviour<State>} build
 * @param {boolean} linked
 */
export function mount(root, spec, build, linked) {
  root.setAttribute("role", "figure");
  root.setAttribute("aria-label", plain(spec.description));
  // A notebook's own shortcuts would take the arrow keys and the space bar.
  root.dataset.lmSuppressShortcuts = "true";
  root.addEventListener("keydown", (event) => event.stopPropagation());
  const lab = new Lab(root, spec, build, linked);
  if (linked) {
    followLink(lab);
    addEventListener("hashchange", () => followLink(lab));
  }
  lab.flush();
  const { tour } = lab;
  const contract = {
    values: () => (lab.flush(), lab.report.values),
    python: () => python(spec, lab.state),
    state: () => lab.state,
    set: (/** @type {State} */ changes) => lab.set(changes),
    picture: () => (lab.flush(), picture(lab.panels, lab.theme).toDataURL()),
    tour: {
      length: spec.tour.length,
      at: () => tour?.index,
      go: (/** @type {number} */ k) => (tour?.go(k), lab.flush()),
      skip: () => (tour?.skip(), lab.flush()),
      holds: () => (lab.flush(), tour?.holds()),
      play: async (/** @type {number} */ k) => (tour?.go(k), tour?.show()),
    },
  };
  Object.assign(root, { lab: contract });
  return lab;
}
