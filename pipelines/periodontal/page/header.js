// Over the pictures: what to do next, and a legend that switches the lines on and off.

import { element } from "../api.js";
import { onKey } from "../keys.js";
import { button, pressedIf, swatch } from "./controls.js";
import { LANDMARKS, LANDMARK_NAMES, spoken } from "./landmarks.js";

export function header(bench) {
  const hint = element("p", { className: "hint" });
  bench.addEventListener("change", () => (hint.textContent = hintFor(bench)));
  const switches = LANDMARKS.map((landmark) => Object.assign(button(bench, {
    label: [swatch(landmark), LANDMARK_NAMES[landmark]],
    action: () => bench.setVisible(landmark, !bench.visible.includes(landmark)),
    state: pressedIf(() => bench.visible.includes(landmark)),
    help: "Switch this line on or off",
  }), { ariaLabel: `Show ${spoken(landmark)}` }));
  onKey("l", () => bench.set({ visible: bench.visible.length ? [] : LANDMARKS }), "Switch the lines on or off");
  const byHand = element("span", {}, swatch("", ["by-hand", "casing"]), "By hand");
  return element("header", {}, hint, element("div", { className: "legend" }, ...switches, byHand));
}

function hintFor(bench) {
  const { draft, stretch, view } = bench;
  const name = spoken(bench.landmark);
  const isVolume = view.b_scans > 1;
  if (draft) {
    const rootwardMm = view.rootward * (draft.position_mm - (view.lines[draft.landmark].position_mm[draft.b_scan] ?? draft.position_mm));
    return `Moving ${spoken(draft.landmark)} ${Math.abs(rootwardMm).toFixed(2)} mm towards the ${rootwardMm < 0 ? "crown" : "root"}`;
  }
  if (stretch) {
    const [first, last] = stretch.map((bScan) => bScan + 1);
    if (first < last) return `Apply to mark ${name} as not visible in B-scans ${first} to ${last}.`;
    return isVolume ? `Drag across where ${name} is not visible, or apply to B-scan ${first} alone.` : `Apply if ${name} is not visible.`;
  }
  if (bench.tool === "draw") return isVolume ? `Trace ${name}, or point at it in a few B-scans. Then apply.` : `Point at ${name}, then apply.`;
  if (!bench.mayEdit) return isVolume ? "Drag sideways to go through the B-scans." : "";
  if (view.lines[bench.landmark].position_mm.every((mm) => mm === null)) return `If you can see ${name}, choose Draw.`;
  return isVolume ? "Drag a mark to correct it, or swipe to scroll." : "Drag a mark to correct it.";
}
