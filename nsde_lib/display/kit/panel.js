// One picture of a lab: a sharp canvas, its heading, and the handles that lie over it.

import { Handle, onArrows, onDrag } from "./handles.js";
import { element, marked, plain, textWidth, write } from "./text.js";

/**
 * @typedef {object} Layout
 * @property {string} label What the panel shows, for a screen reader.
 * @property {string} [name] What a tour's steps call it.
 * @property {number} [span] How many of a row's twelve columns it takes. Six by default.
 * @property {number} [height] In pixels. On a phone no panel is much taller than it is wide.
 */

/**
 * @typedef {object} Heading
 * @property {string} title
 * @property {[name: string, color: string, mark?: "line" | "dash" | "dot" | "ring" | "band"][]} [legend]
 * @property {string} [hint] What to grab. It stands under the panel.
 */

export class Panel {
  width = 0;
  height = 0;
  /** @type {Map<string, Handle>} */
  handles = new Map();
  /** @type {Set<string>} */
  placed = new Set();
  /**
   * What a drag on the bare canvas does in this frame, and whether the arrow keys do it too.
   * @type {{begin: (at: number[]) => (at: number[]) => void, keys: boolean} | undefined}
   */
  gesture;
  hint = "";

  /** @param {Layout} layout @param {import("./mount.js").Lab<any>} lab */
  constructor({ label, name = label, span = 6, height = 330 }, lab) {
    this.lab = lab;
    this.name = name;
    this.span = span;
    this.canvas = element("canvas", { role: "img", "aria-label": plain(label) });
    this.pen = /** @type {CanvasRenderingContext2D} */ (
      this.canvas.getContext("2d", { alpha: false })
    );
    this.caption = element("div", { class: "lab-hint" });
    const style = `--span: ${span}; --height: ${height}px`;
    this.element = element("div", { class: "lab-panel", style }, this.canvas, this.caption);
    onDrag(this.canvas, this.canvas, (at) => this.gesture?.begin(at));
    onArrows(this.canvas, lab.flush, (by) => {
      if (this.gesture?.keys) this.gesture.begin([0, 0])(by);
    });
  }

  /** Match the canvas to the screen's pixels. Reading sizes before any drawing saves a layout. */
  measure() {
    const { canvas } = this;
    [this.width, this.height] = [canvas.offsetWidth || 380, canvas.offsetHeight || 330];
    const zoom = canvas.getBoundingClientRect().width / this.width || 1;
    // A lab draws on its hidden panels too, which then costs next to nothing.
    const [x, y] = [this.width, this.height].map((n) =>
      this.element.hidden ? 1 : Math.round(n * zoom * devicePixelRatio),
    );
    if (canvas.width !== x || canvas.height !== y) Object.assign(canvas, { width: x, height: y });
  }

  /**
   * Wipe the panel and head it.
   * @param {Heading} heading
   * @returns {number} The first free row of pixels.
   */
  begin({ title, legend = [], hint = "" }) {
    const { pen, canvas } = this;
    const { theme } = this.lab;
    // Back to the pen's first settings. Safari has no `reset` before 17.2.
    pen.restore();
    pen.save();
    pen.beginPath();
    pen.setTransform(canvas.width / this.width, 0, 0, canvas.height / this.height, 0, 0);
    Object.assign(pen, { fillStyle: theme.paper, lineJoin: "round", lineCap: "round" });
    pen.fillRect(0, 0, this.width + 1, this.height + 1);
    this.placed.clear();
    this.gesture = undefined;
    if (hint !== this.hint) this.caption.replaceChildren(marked((this.hint = hint)));

    write(pen, title, [4, 11], { color: theme.ink, align: 0, size: 14 });
    let [x, y] = [4, legend.length ? 31 : 14];
    for (const [name, color, mark = "line"] of legend) {
      const size = mark === "dot" || mark === "ring" ? 9 : 16;
      const width = size + 5 + textWidth(pen, name);
      if (x + width > this.width) [x, y] = [4, y + 17];
      pen.save();
      Object.assign(pen, { strokeStyle: color, fillStyle: color, lineWidth: 2 });
      pen.beginPath();
      if (mark === "band") pen.rect(x, y - 5, size, 10);
      else if (size === 9) pen.arc(x + 4.5, y, 3.5, 0, 7);
      else [x + 1, x + size - 1].forEach((end) => pen.lineTo(end, y));
      if (mark === "dash") pen.setLineDash([3, 4]);
      if (mark === "dot" || mark === "band") pen.fill();
      else pen.stroke();
      pen.restore();
      write(pen, name, [x + size + 5, y], { color: theme.muted, align: 0 });
      x += width + 12;
    }
    return y + 14;
  }

  /** Whether the tour's step lets the reader move this handle. @param {string} name */
  offers(name) {
    const offered = this.lab.tour?.narrowed?.handles ?? ["all"];
    const begins = (/** @type {string} */ words) => `${plain(name)} `.startsWith(`${words} `);
    return !this.element.hidden && (offered.includes("all") || offered.some(begins));
  }

  /** @param {string} name @param {number[]} at @param {(pixel: number[]) => void} move @param {string} color */
  handle(name, at, move, color) {
    const handle = this.handles.get(name) ?? new Handle(this.canvas, name, this.lab.flush);
    if (!this.handles.has(name)) this.element.append(handle.element);
    this.handles.set(name, handle);
    this.placed.add(name);
    handle.place(at, move, color);
  }

  /** Drop the handles that this frame did not draw. */
  finish() {
    for (const [name, handle] of this.handles) {
      if (this.placed.has(name)) continue;
      handle.element.remove();
      this.handles.delete(name);
    }
    const use = this.gesture ? (this.gesture.keys ? "turn" : "paint") : "look";
    if (this.canvas.dataset.use === use) return;
    this.canvas.dataset.use = use;
    if (use === "turn") this.canvas.tabIndex = 0;
    else this.canvas.removeAttribute("tabindex");
  }
}
