// Going through the B-scans by slider, button and key.

import { element } from "../api.js";
import { onKey } from "../keys.js";
import { button, labelledGroup } from "./controls.js";

const PAGE_B_SCANS = 10;
const NUDGE_MM = 0.05;

export function slider(bench) {
  const { scroller } = bench;
  const input = element("input", { type: "range", min: 1, max: scroller.last + 1, ariaLabel: "B-scan" });
  input.oninput = () => scroller.goTo(input.valueAsNumber - 1);
  bench.addEventListener("change", () => (input.value = scroller.wanted + 1));
  return input;
}

export function jumps(bench) {
  return labelledGroup("Go to", [["scan", "Median", "c"], ["worst", "Worst", "w"]].map(([region, label, key]) => button(bench, {
    label,
    action: () => bench.scroller.goTo(bench.view.shown_b_scans[region]),
    state: () => ({ disabled: !(region in bench.view.shown_b_scans) }),
    key,
    help: `Go to the ${label.toLowerCase()} B-scan`,
  })));
}

/** An arrow alone only ever scrolls: it takes Shift to move a line. */
export function addArrowKeys(bench) {
  const { scroller, geometry, mayEdit } = bench;
  onKey("arrowleft", () => scroller.step(-1), "Previous B-scan");
  onKey("arrowright", () => scroller.step(1), "Next B-scan");
  for (const [direction, sign] of [["up", -1], ["down", 1]]) {
    const act = (event) => (event.shiftKey && mayEdit ? bench.nudge(sign * geometry.downward * NUDGE_MM) : scroller.step(sign));
    onKey(`arrow${direction}`, act, mayEdit && `With Shift: nudge the line ${direction} by ${NUDGE_MM} mm`);
    onKey(`page${direction}`, () => scroller.step(sign * PAGE_B_SCANS));
  }
  onKey("home", () => scroller.goTo(0));
  onKey("end", () => scroller.goTo(scroller.last));
}
