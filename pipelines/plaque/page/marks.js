// What a tool shows of a correction that is half made: the chosen tooth, a first point, a line.

import { element } from "../api.js";
import { maskAround } from "./maps.js";

const SVG = "http://www.w3.org/2000/svg";

export class Marks {
  #viewport;
  #shade = element("canvas", { className: "shade", hidden: true });
  #pin = element("div", { className: "pin", hidden: true });
  #line = document.createElementNS(SVG, "polyline");

  constructor(viewport) {
    this.#viewport = viewport;
    const drawing = document.createElementNS(SVG, "svg");
    drawing.setAttribute("viewBox", `0 0 ${viewport.sizePx.join(" ")}`);
    drawing.append(this.#line);
    viewport.sheet.append(this.#shade, drawing, this.#pin);
  }

  light(view, tooth) {
    const [width, height] = view.map_size_px;
    const pixels = new ImageData(new Uint8ClampedArray(maskAround(view, tooth).buffer), width);
    Object.assign(this.#shade, { width, height, hidden: false }).getContext("2d").putImageData(pixels, 0, 0);
  }

  pin(point) {
    this.#viewport.place(this.#pin, point).hidden = false;
  }

  /** `widthPx`, of the window, is a brush's. */
  trace(points, widthPx) {
    Object.assign(this.#line.style, { strokeWidth: widthPx ?? "", opacity: widthPx ? 0.55 : "" });
    this.#line.setAttribute("points", points.join(" "));
  }

  clear() {
    this.#shade.hidden = this.#pin.hidden = true;
    this.trace([]);
  }
}
