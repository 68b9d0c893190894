// The OCT page: the projection, a B-scan beside it and the distance profile under it.

import { element } from "../api.js";
import { bScanView } from "./b-scan.js";
import { button, labelledGroup, pressedIf } from "./controls.js";
import { Geometry } from "./geometry.js";
import { handleBScan, handleProfile, handleProjection, handleWheel } from "./gestures.js";
import { header } from "./header.js";
import { addArrowKeys, jumps, slider } from "./navigation.js";
import { profileView } from "./profile.js";
import { projectionView } from "./projection.js";
import { readout } from "./readout.js";
import { Scroller, loadPicture } from "./scroller.js";
import { toolbar } from "./toolbar.js";
import { Workbench } from "./workbench.js";

// The room that editor.css needs around the pictures.
const BESIDE_PX = 76;
const BELOW_PX = 165;
const READOUT_PX = 320;

export async function mount(review, stage, tools) {
  const { view } = review.preview;
  const first = view.shown_b_scans.scan ?? Math.floor(view.b_scans / 2);
  const isVolume = view.b_scans > 1;
  const [image, projectionImage] = await Promise.all([
    loadPicture(review.pictureUrl("b-scan", first)),
    isVolume && loadPicture(review.pictureUrl("projection")),
  ]);
  const bench = new Workbench(review, new Scroller(review, first, image), new Geometry(view));
  review.hasWorkInHand = () => bench.isBusy || bench.canApply;
  addArrowKeys(bench);
  if (review.mayEdit) tools.append(...toolbar(bench));

  const bScan = bScanView(bench);
  handleBScan(bScan, bench);
  const notes = element("div", { className: "notes" }, readout(bench));
  const pictures = element("div", { className: isVolume ? "pictures" : "pictures single" }, compass(bench), bScan, notes);
  if (isVolume) {
    const [projection, profile] = [projectionView(bench, projectionImage), profileView(bench)];
    handleProjection(projection, bench);
    handleProfile(profile, bench);
    pictures.append(projection, element("div", { className: "along" }, slider(bench), profile));
    notes.append(element("div", { className: "inline" }, jumps(bench), ...(review.mayEdit && view.thirds.length ? [mesialChoice(bench)] : [])));
  }
  handleWheel(pictures, bench.scroller);

  const editor = element("div", { className: review.mayEdit ? "oct editable" : "oct" }, header(bench), pictures);
  bench.addEventListener("change", () => {
    editor.dataset.tool = bench.tool;
    editor.toggleAttribute("data-busy", bench.isBusy);
  });
  stage.append(editor);
  fit(bench, pictures);
  new ResizeObserver(() => fit(bench, pictures)).observe(pictures);
}

function fit(bench, pictures) {
  const { geometry } = bench;
  const [widthPx, heightPx] = [pictures.clientWidth - BESIDE_PX, pictures.clientHeight];
  if (geometry.bScans > 1) geometry.fit(widthPx, heightPx - BELOW_PX, READOUT_PX);
  else geometry.fit(widthPx - READOUT_PX, heightPx, 0);
  for (const name of ["position", "sweep", "depth"]) pictures.style.setProperty(`--${name}`, `${geometry[name].lengthPx}px`);
  pictures.style.setProperty("--readout", `${READOUT_PX}px`);
  pictures.style.setProperty("--b-scans", geometry.bScans);
  bench.set({});
}

/** Only a gumline tells on which side the root lies. */
function compass(bench) {
  const made = element("div", { className: "compass" });
  bench.addEventListener("change", () => {
    const { lines, rootward } = bench.view;
    const ends = rootward === bench.geometry.downward ? ["Crown", "Root"] : ["Root", "Crown"];
    made.replaceChildren(...(lines.gumline.position_mm.some((mm) => mm !== null) ? ends : []).map((end) => element("span", {}, end)));
  });
  return made;
}

function mesialChoice(bench) {
  return labelledGroup("Mesial", [["first", "Left"], ["last", "Right"]].map(([side, label]) => button(bench, {
    label,
    action: () => bench.setMesialSide(bench.view.mesial_side === side ? null : side),
    state: pressedIf(() => bench.view.mesial_side === side),
    help: `The ${label.toLowerCase()} of the projection is mesial`,
  })));
}
