// One B-scan, upright like the projection. Its picture and its marks change in one go.

import { Plate, path, spread, svg, text } from "./drawing.js";
import { LANDMARK_NAMES } from "./landmarks.js";

export function bScanView(bench) {
  const { geometry, scroller } = bench;
  const plate = new Plate("b-scan");
  let painted = null;

  bench.addEventListener("change", () => {
    const { bScan, image } = scroller.shown;
    if (image !== painted) paintUpright(plate.canvas, (painted = image), geometry.downward);
    const title = `B-scan ${bScan + 1} of ${geometry.bScans}`;
    plate.surface.ariaLabel = title;
    plate.draw(bench, bScan, (line) => geometry.depth.toPx(line.depth_mm[bScan]), [
      ...names(bench, bScan),
      ...bench.points.filter((point) => point.b_scan === bScan).map((point) => sketchedPoint(bench, point)),
      ...scale(geometry),
      text("title", 10, 20, title),
    ]);
  });
  return plate.surface;
}

/** The node's picture has positions from left to right, and depth downwards. */
function paintUpright(canvas, image, downward) {
  const pen = Object.assign(canvas, { width: image.naturalHeight, height: image.naturalWidth }).getContext("2d");
  pen.setTransform(0, downward, 1, 0, 0, downward > 0 ? 0 : canvas.height);
  pen.drawImage(image, 0, 0);
}

/** At the deep edge, where they cover no anatomy. */
function names({ geometry, lines, visible }, bScan) {
  const rightPx = geometry.depth.lengthPx - 8;
  const marks = visible.filter((landmark) => lines[landmark].position_mm[bScan] !== null).map((landmark) => ({
    landmark,
    x: geometry.depth.toPx(lines[landmark].depth_mm[bScan]),
    y: geometry.position.toPx(lines[landmark].position_mm[bScan]),
  }));
  return [
    ...marks.map(({ landmark, x, y }) => path(`guide ${landmark}`, `M${Math.min(x + 14, rightPx)} ${y}H${rightPx}`)),
    ...spread(marks).map(({ landmark, y }) => text(`name end ${landmark}`, rightPx, y - 5, LANDMARK_NAMES[landmark])),
  ];
}

/** A point from the projection has no depth, so it is a line across. */
function sketchedPoint({ geometry, landmark }, point) {
  const y = geometry.position.toPx(point.position_mm);
  const d = "depth_mm" in point ? `M${geometry.depth.toPx(point.depth_mm) - 8} ${y}h16m-8 -8v16` : `M0 ${y}H${geometry.depth.lengthPx}`;
  return svg("g", { class: landmark }, path("casing", d), path("sketch", d));
}

/** Upright only: depth is optical path, which overstates lengths in tissue. */
function scale({ position, pxPerMm }) {
  const bottomPx = position.lengthPx - 14;
  const bar = `M10 ${bottomPx}h8m-4 0v${-pxPerMm}m-4 0h8`;
  return [path("casing", bar), path("scale", bar), text("", 23, bottomPx - pxPerMm / 2 + 4, "1 mm")];
}
