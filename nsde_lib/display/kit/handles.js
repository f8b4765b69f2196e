// Dragging, by mouse, finger and keyboard.

import { element, plain } from "./text.js";

/** @type {Record<string, number[]>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/**
 * Follow a pointer from its press on `target` until it lets go, in the pixels of `canvas`.
 * @param {HTMLElement} target
 * @param {HTMLCanvasElement} canvas
 * @param {(at: number[]) => ((at: number[]) => void) | undefined} begin Gives what a move does.
 */
export function onDrag(target, canvas, begin) {
  /** @type {(event: PointerEvent) => number[]} */
  function place({ clientX, clientY }) {
    const box = canvas.getBoundingClientRect();
    const zoom = box.width / canvas.offsetWidth;
    return [(clientX - box.left) / zoom, (clientY - box.top) / zoom];
  }
  target.addEventListener("pointerdown", (press) => {
    const move = press.button === 0 ? begin(place(press)) : undefined;
    if (!move) return;
    const drag = new AbortController();
    const { signal } = drag;
    target.setPointerCapture(press.pointerId);
    // A finger may be about to scroll, so it acts only once it has moved sideways or lifted.
    const unsure = press.pointerType === "touch" && target === canvas;
    if (!unsure && target === canvas) move(place(press));
    let started = !unsure;
    /** @type {(event: PointerEvent) => void} */
    function follow(event) {
      const [dx, dy] = [event.clientX - press.clientX, event.clientY - press.clientY];
      started ||= event.type === "pointerup" || Math.abs(dx) > Math.max(4, Math.abs(dy));
      if (started && event.pointerId === press.pointerId) move?.(place(event));
    }
    target.addEventListener("pointermove", follow, { signal });
    if (unsure) target.addEventListener("pointerup", follow, { signal });
    target.addEventListener("lostpointercapture", () => drag.abort(), { signal });
  });
}

/**
 * Call `move` with the pixels that an arrow key stands for: 10, or 2 with Shift.
 * @type {(target: HTMLElement, flush: () => void, move: (by: number[]) => void) => void}
 */
export function onArrows(target, flush, move) {
  target.addEventListener("keydown", (event) => {
    if (!Object.hasOwn(ARROWS, event.key) || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    flush(); // so that the key starts from the present place, even if its frame is late
    move(ARROWS[event.key].map((x) => x * (event.shiftKey ? 2 : 10)));
  });
}

/** An invisible, focusable target that lies over a mark on the canvas. */
export class Handle {
  at = [0, 0];
  /** @type {(pixel: number[]) => void} */
  move = () => {};

  /** @type {Element} */
  element;

  /** @param {HTMLCanvasElement} canvas @param {string} name @param {() => void} flush */
  constructor(canvas, name, flush) {
    const target = element("div", {
      class: "handle",
      tabindex: 0,
      role: "application",
      "aria-label": `${plain(name)}. Drag it, or use the arrow keys.`,
    });
    onDrag(target, canvas, ([x, y]) => {
      // The rule of the moment of grabbing holds throughout, and the mark does not jump.
      const { at, move } = this;
      return (to) => move([at[0] + to[0] - x, at[1] + to[1] - y]);
    });
    onArrows(target, flush, ([dx, dy]) => this.move([this.at[0] + dx, this.at[1] + dy]));
    this.element = target;
  }

  /** @param {number[]} at @param {(pixel: number[]) => void} move @param {string} color */
  place(at, move, color) {
    Object.assign(this, { at, move });
    this.element.setAttribute("style", `translate: ${at[0]}px ${at[1]}px; color: ${color}`);
  }
}
