// The lengths in the B-scan that is on the screen.

import { element } from "../api.js";
import { LANDMARKS, LANDMARK_NAMES, isHiddenByHand } from "./landmarks.js";

const LENGTHS = { distance_mm: "Gumline to crest", bone_level_mm: "Bone level", recession_mm: "Recession" };

export function readout(bench) {
  const list = element("dl");
  const remark = element("p");
  bench.addEventListener("change", () => {
    const { bScan } = bench.scroller.shown;
    list.replaceChildren(...Object.entries(LENGTHS).flatMap(([key, name]) => {
      const mm = bench.view[key][bScan];
      const words = mm === null ? "Not measured" : `${mm.toFixed(2)} mm`;
      return [element("dt", {}, name), element("dd", { className: mm === null ? "absent" : "number" }, bench.isBusy ? "…" : words)];
    }));
    remark.textContent = ["In this B-scan, along the tooth.", ...absences(bench.view.lines, bScan)].join(" ");
  });
  return element("div", { className: "readout" }, list, remark);
}

function absences(lines, bScan) {
  return LANDMARKS.filter((landmark) => lines[landmark].position_mm[bScan] === null)
    .map((landmark) => `${LANDMARK_NAMES[landmark]} ${isHiddenByHand(lines[landmark], bScan) ? "marked not visible" : "not seen"}.`);
}
