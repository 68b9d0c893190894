// Zoom and pan. A "point" is [x, y] in pixels of the source photo; a "spot" is in pixels of the window.

import { element } from "../api.js";

const MOST_ZOOM = 8;
const MARGIN_PX = 40;

const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

export class Viewport {
  /** It is as large as the photo is shown, so that what lies on it is placed in percent and keeps its size. */
  sheet = element("div", { className: "sheet" });
  frame = element("div", { className: "viewport", tabIndex: 0, role: "application", ariaLabel: "Photo" }, this.sheet);
  #zoom = 1; // the whole photo fits

  /** Called after each zoom or pan. */
  onMove = () => {};

  constructor(sizePx) {
    this.sizePx = sizePx;
    this.centre = sizePx.map((side) => side / 2);
    new ResizeObserver(() => this.#lay()).observe(this.frame);
  }

  /** Pixels of the window for each of the photo. */
  get scale() {
    return this.#zoom * Math.min(...this.#roomPx.map((room, axis) => room / this.sizePx[axis]));
  }

  get #roomPx() {
    const { width, height } = this.frame.getBoundingClientRect();
    return [width, height];
  }

  pointAt(spot) {
    const { left, top } = this.sheet.getBoundingClientRect();
    return [left, top].map((edge, axis) => Math.round((100 * (spot[axis] - edge)) / this.scale) / 100);
  }

  /** Puts an element of the sheet at a point. */
  place(child, point) {
    [child.style.left, child.style.top] = point.map((px, axis) => `${(100 * px) / this.sizePx[axis]}%`);
    return child;
  }

  /** `anchor` stays where it is on the screen. */
  zoomBy(factor, anchor = this.centre) {
    const zoom = clamp(this.#zoom * factor, 1, MOST_ZOOM);
    this.centre = this.centre.map((px, axis) => anchor[axis] + ((px - anchor[axis]) * this.#zoom) / zoom);
    this.#zoom = zoom;
    this.#lay();
    this.onMove();
  }

  /** Shows what another viewport of the same photo shows. */
  follow(other) {
    this.#zoom = other.#zoom;
    this.centre = other.centre;
    this.#lay();
  }

  fit() {
    this.zoomBy(1 / MOST_ZOOM);
  }

  panBy(shiftPx) {
    this.centre = this.centre.map((px, axis) => px - shiftPx[axis] / this.scale);
    this.#lay();
    this.onMove();
  }

  /** Pans no further than it takes to have the point in view. */
  reveal(point) {
    const reach = this.#roomPx.map((room) => (room / 2 - MARGIN_PX) / this.scale);
    this.centre = this.centre.map((px, axis) => clamp(px, point[axis] - reach[axis], point[axis] + reach[axis]));
    this.#lay();
  }

  #lay() {
    const { scale, sizePx, sheet: { style } } = this;
    const roomPx = this.#roomPx;
    if (!scale) return; // there is no room while the page is being laid out
    this.centre = this.centre.map((px, axis) => {
      const half = Math.min(roomPx[axis] / scale, sizePx[axis]) / 2;
      return clamp(px, half, sizePx[axis] - half);
    });
    [style.width, style.height] = sizePx.map((side) => `${side * scale}px`);
    [style.left, style.top] = this.centre.map((px, axis) => `${roomPx[axis] / 2 - px * scale}px`);
  }
}
