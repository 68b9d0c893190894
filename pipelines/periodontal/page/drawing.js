// Shapes that the pictures and the profile share. All lengths are in pixels.

import { element } from "../api.js";
import { LANDMARKS } from "./landmarks.js";

const LABEL_PX = 15;

export function svg(tag, attributes = {}, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

export const path = (className, d) => svg("path", { class: className, d });
export const text = (className, x, y, words) => svg("text", { class: className, x, y }, words);
export const band = (className, [left, right], height) => svg("rect", { class: className, x: left, width: right - left, height });

/** The first and last index of each run of items that pass a test. */
export function runs(items, passes) {
  const found = [];
  items.forEach((item, index) => {
    if (!passes(item, index)) return;
    if (found.at(-1)?.[1] === index - 1) found.at(-1)[1] = index;
    else found.push([index, index]);
  });
  return found;
}

/** A value for each B-scan, as path data. What was not seen is left as a gap, and never bridged. */
export function curve(geometry, values, yAxis, isDrawn = () => true) {
  return runs(values, (value, bScan) => value !== null && isDrawn(bScan)).map(([first, last]) => {
    const [left, right] = geometry.spanPx([first, last]);
    const points = values.slice(first, last + 1).map((value, index) => `L${geometry.sweep.toPx(first + index)} ${yAxis.toPx(value)}`);
    return `M${left} ${yAxis.toPx(values[first])}${points.join("")}H${right}`;
  }).join("");
}

export function cursor(bench, height) {
  return path("cursor", `M${bench.geometry.sweep.toPx(bench.scroller.wanted)} 0V${height}`);
}

/** A picture, a layer of marks over it, and a grip for each landmark. */
export class Plate {
  canvas = element("canvas");
  #marks = svg("svg", { "aria-hidden": true });
  // Grips outlive each drawing, since a touch is lost with the element that it began on.
  #grips = Object.fromEntries(LANDMARKS.map((landmark) => [landmark, element("div", { className: `grip ${landmark}` })]));

  constructor(className) {
    this.surface = element("div", { className: `plate ${className}`, role: "img" }, this.canvas, this.#marks, ...Object.values(this.#grips));
  }

  /** `xOf` places a line's grip across the picture. */
  draw(bench, bScan, xOf, marks) {
    this.#marks.replaceChildren(...marks);
    for (const [landmark, line] of Object.entries(bench.lines)) {
      const grip = this.#grips[landmark];
      grip.hidden = line.position_mm[bScan] === null || !bench.visible.includes(landmark);
      grip.classList.toggle("by-hand", line.by_hand[bScan]);
      grip.classList.toggle("chosen", bench.mayEdit && landmark === bench.landmark);
      Object.assign(grip.style, { left: `${xOf(line)}px`, top: `${bench.geometry.position.toPx(line.position_mm[bScan])}px` });
    }
  }
}

/** Labels in order from the top, pushed apart where they would overlap. */
export function spread(labels) {
  let floor = -Infinity;
  return labels.toSorted((a, b) => a.y - b.y).map((label) => ({ ...label, y: (floor = Math.max(label.y, floor + LABEL_PX)) }));
}
