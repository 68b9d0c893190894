// Buttons that follow the workbench, and have keys.

import { element } from "../api.js";
import { onKey } from "../keys.js";
import { path, svg } from "./drawing.js";

/** `state` gives the button's properties after each change. With a `key`, `help` goes in the key list. */
export function button(bench, { label, action, state, key, help }) {
  const made = element("button", { onclick: action, title: key ? `${help} (${key.toUpperCase()})` : (help ?? "") }, ...[label].flat());
  if (state) bench.addEventListener("change", () => Object.assign(made, state()));
  if (key) onKey(key, () => made.click(), help);
  return made;
}

export const pressedIf = (test) => () => ({ ariaPressed: String(test()) });

export function group(name, buttons) {
  return element("div", { className: "choices", role: "group", ariaLabel: name }, ...buttons);
}

export function labelledGroup(name, buttons) {
  return element("div", { className: "labelled" }, element("span", {}, name), group(name, buttons));
}

/** A piece of a line as the projection draws it. */
export function swatch(className, layers = ["line"]) {
  return svg("svg", { class: `swatch ${className}`, "aria-hidden": true }, ...layers.map((layer) => path(layer, "M1 7H25")));
}
