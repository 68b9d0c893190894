// The keyboard's pointer: the arrows move it, and Enter clicks where it is.

import { element } from "../api.js";
import { onKey } from "../keys.js";

export const ARROWS = { left: [-1, 0], right: [1, 0], up: [0, -1], down: [0, 1] };
const STRIDE_PX = 16;
const FINE_STRIDE_PX = 3;

export class Crosshair {
  #viewport;
  #mark = element("div", { className: "crosshair" }, element("span", {}, "Enter clicks"));
  /** Null while it is not shown. */
  point = null;

  constructor(review, viewport, click) {
    this.#viewport = viewport;
    for (const [name, direction] of Object.entries(ARROWS)) {
      onKey(`arrow${name}`, (event) => this.#step(direction, event.shiftKey), `Crosshair ${name} (Shift: finely)`);
    }
    onKey(".", () => this.#jump(review.preview.view.teeth, 1), "Crosshair to the next tooth");
    onKey(",", () => this.#jump(review.preview.view.teeth, -1), "Crosshair to the previous tooth");
    // Not a key of the whole page, where Enter has to go on pressing buttons.
    viewport.frame.addEventListener("keydown", (event) => {
      if (!["Enter", " "].includes(event.key) || event.ctrlKey || event.metaKey || !this.point) return;
      event.preventDefault();
      viewport.reveal(this.point);
      if (!event.repeat) click(this.point, event);
    });
    viewport.frame.addEventListener("pointerdown", () => {
      this.point = null;
      this.#mark.remove();
    });
  }

  #step(direction, isFine) {
    const { centre, scale, sizePx } = this.#viewport;
    const stride = (isFine ? FINE_STRIDE_PX : STRIDE_PX) / scale;
    const moved = this.point?.map((px, axis) => Math.min(Math.max(px + direction[axis] * stride, 0), sizePx[axis] - 1));
    this.#moveTo(moved ?? centre);
  }

  #jump(teeth, side) {
    const stops = teeth.map((tooth) => tooth.inside_px).sort((one, other) => side * (one[0] - other[0] || one[1] - other[1]));
    const isOnward = ([x, y]) => this.point && side * (x - this.point[0] || y - this.point[1]) > 0;
    if (stops.length) this.#moveTo(stops.find(isOnward) ?? stops[0]);
  }

  #moveTo(point) {
    const viewport = this.#viewport;
    this.point = point;
    viewport.sheet.append(viewport.place(this.#mark, point));
    viewport.reveal(point);
    viewport.frame.focus();
  }
}
