// The tools of someone who may correct the lines.

import { element } from "../api.js";
import { onKey } from "../keys.js";
import { button, group, labelledGroup, pressedIf } from "./controls.js";
import { LANDMARKS, LANDMARK_NAMES, spoken } from "./landmarks.js";

const TOOLS = [
  ["move", "Move", "m", "Move a line"],
  ["draw", "Draw", "d", "Draw a line"],
  ["hide", "Not visible", "n", "Mark a stretch as not visible"],
];
const REACHES = [
  [0, "None", "Only this B-scan moves"],
  [1, "1 mm", "B-scans within 1 mm follow"],
  [3, "3 mm", "B-scans within 3 mm follow"],
  [null, "Whole line", "The whole line moves alike"],
];

export function toolbar(bench) {
  const lines = LANDMARKS.map((landmark, index) => button(bench, {
    label: [element("span", { className: `shape ${landmark}` }), LANDMARK_NAMES[landmark]],
    action: () => bench.choose(landmark),
    state: pressedIf(() => bench.landmark === landmark),
    key: String(index + 1),
    help: `Choose ${spoken(landmark)}`,
  }));
  const tools = TOOLS.map(([tool, label, key, help]) =>
    button(bench, { label, action: () => bench.takeTool(tool), state: pressedIf(() => bench.tool === tool), key, help }));
  const [reach, decision] = [reachChoice(bench), applyOrCancel(bench)];
  bench.addEventListener("change", () => {
    reach.classList.toggle("away", bench.tool !== "move" || bench.geometry.bScans === 1);
    decision.classList.toggle("away", bench.tool === "move");
  });
  return [group("Line", lines), group("Tool", tools), element("div", { className: "options" }, reach, decision)];
}

function reachChoice(bench) {
  const next = () => REACHES[(REACHES.findIndex(([mm]) => mm === bench.reachMm) + 1) % REACHES.length][0];
  onKey("e", () => bench.set({ reachMm: next() }), "Change the reach");
  return labelledGroup("Reach", REACHES.map(([reachMm, label, help]) =>
    button(bench, { label, action: () => bench.set({ reachMm }), state: pressedIf(() => bench.reachMm === reachMm), help })));
}

function applyOrCancel(bench) {
  const apply = button(bench, {
    label: "Apply",
    action: () => bench.apply(),
    state: () => ({ className: "primary", disabled: !bench.canApply }),
    key: "a",
    help: "Apply what is drawn or marked",
  });
  const cancel = button(bench, { label: "Cancel", action: () => bench.takeTool("move"), key: "escape", help: "Cancel" });
  return element("div", { className: "labelled" }, apply, cancel);
}
