// A lab's tour: which step the reader is at, and whether its claim has been seen to hold.

import { perform } from "./action.js";
import { Guide } from "./guide.js";
import { stage } from "./stage.js";
import { same } from "./state.js";

/** @typedef {import("./state.js").State} State */

/**
 * As nsde_lib/display/lab_tours.py completes it. docs/writing-a-lab.md explains each part.
 * @typedef {object} Step
 * @property {string} text
 * @property {string} after
 * @property {string} claim
 * @property {State} start The whole state in which the step begins, but for what it keeps.
 * @property {(State | string)[]} do
 * @property {string[]} panels
 * @property {string[]} controls
 * @property {string[]} handles
 * @property {string[]} hide
 * @property {boolean} readout
 * @property {string[]} [choices]
 * @property {string} [answer]
 * @property {{label: string, score: string, aim: "low" | "high", places?: number}} [best]
 */

export class Tour {
  index = 0;
  /** Whether the step's claim has held since the reader came to it. */
  met = false;
  showing = false;
  /** @type {string | undefined} */
  guess;
  /** @type {number | undefined} */
  score;
  /** @type {number | undefined} */
  best;
  /** The last state that the tour made, for which the reader gets no credit. @type {State | undefined} */
  #given;
  /** What the reader had shaped when they left the last step. @type {State | undefined} */
  #shaped;
  #turn = 0;

  /** @param {import("./mount.js").Lab<any>} lab @param {Step[]} steps */
  constructor(lab, steps) {
    this.lab = lab;
    this.steps = steps;
    this.last = steps.length - 1;
    const { claims, actions, scores } = lab.behaviour;
    /** @type {(kind: string, known: object | undefined, name: unknown) => void} */
    const need = (kind, known, name) => {
      if (typeof name !== "string" || Object.hasOwn(known ?? {}, name)) return;
      throw new Error(`The tour names “${name}”, which is not among the lab's ${kind}.`);
    };
    for (const step of steps) {
      need("claims", claims, step.claim);
      need("scores", scores, step.best?.score);
      for (const move of step.do) need("actions", actions, move);
    }
    this.guide = new Guide(this);
  }

  get step() {
    return this.steps[this.index];
  }

  /** The step, unless it is the last, which shows everything. */
  get narrowed() {
    return this.index < this.last ? this.step : undefined;
  }

  /** Show step `index`, and leave the state as it is. @param {number} index */
  open(index) {
    this.stop();
    if (!this.steps[index]) throw new RangeError(`The steps are 0 to ${this.last}.`);
    Object.assign(this, { index, met: false, guess: undefined });
    this.#given = this.lab.state;
    this.guide.open();
    for (const control of this.lab.controls) control.show(true);
    stage(this.lab, this.narrowed);
  }

  /** Go to step `index`, in the state that its text describes. @param {number} index */
  go(index) {
    if (!this.narrowed) this.#shaped = this.lab.state;
    this.lab.play(undefined);
    this.lab.set((index === this.last && this.#shaped) || (this.steps[index]?.start ?? {}));
    this.open(index);
  }

  /** Go to the last step, with whatever the reader has shaped. */
  skip() {
    if (this.narrowed) this.lab.set(this.#shaped ?? {});
    this.open(this.last);
  }

  stop() {
    this.#turn++;
    if (this.showing) this.#given = this.lab.state;
    this.showing = false;
    this.lab.redraw();
  }

  holds() {
    const { behaviour, report, state } = this.lab;
    // A challenge is not won by breaking its rules.
    if (!this.narrowed && (report.doubt || report.broken)) return false;
    return Boolean(behaviour.claims?.[this.step.claim](report.values, state));
  }

  /** Do the step's action from its start, and say whether its claim then holds. */
  async show() {
    const { lab, step } = this;
    const turn = ++this.#turn;
    this.showing = true;
    lab.play(undefined);
    lab.set(step.start);
    await perform(lab, step.do, () => turn === this.#turn && !lab.signal.aborted);
    if (turn !== this.#turn) return false;
    lab.flush();
    const held = this.holds();
    this.met ||= held;
    this.stop();
    lab.flush();
    return held;
  }

  /** Judge the frame that has just been drawn. */
  check() {
    const { behaviour, report, state } = this.lab;
    const { best } = this.step;
    const fair = !report.doubt && !report.broken;
    this.score = best && fair ? behaviour.scores?.[best.score](report.values, state) : undefined;
    if (!this.showing && !same(state, this.#given)) {
      this.met ||= this.holds();
      if (this.score !== undefined) {
        this.best = Math[best?.aim === "low" ? "min" : "max"](this.best ?? this.score, this.score);
      }
    }
    this.guide.show();
  }
}
