// The scan from the front, with its three lines.

import { Plate, band, cursor, curve, path, runs, spread, svg, text } from "./drawing.js";
import { clamp } from "./geometry.js";
import { LANDMARKS, LANDMARK_NAMES, isHiddenByHand } from "./landmarks.js";

const HALF_LABEL_PX = 66;

export function projectionView(bench, image) {
  const { geometry, scroller } = bench;
  const plate = new Plate("projection");
  plate.surface.ariaLabel = "Projection";
  Object.assign(plate.canvas, { width: image.naturalWidth, height: image.naturalHeight }).getContext("2d").drawImage(image, 0, 0);

  bench.addEventListener("change", () => {
    const { lines, stretch, visible } = bench;
    const heightPx = geometry.position.lengthPx;
    plate.draw(bench, scroller.wanted, () => geometry.sweep.toPx(scroller.wanted), [
      ...(stretch ? [band(`stretch ${bench.landmark}`, geometry.spanPx(stretch), heightPx)] : []),
      cursor(bench, heightPx),
      ...(bench.draft ? [path("before", curve(geometry, bench.view.lines[bench.draft.landmark].position_mm, geometry.position))] : []),
      ...visible.map((landmark) => drawnLine(geometry, landmark, lines[landmark])),
      ...names(geometry, visible, lines),
      sketch(bench),
      text("title", 10, 20, geometry.isWidthToScale ? "Projection" : "Projection (width not to scale)"),
    ]);
  });
  return plate.surface;
}

function drawnLine(geometry, landmark, line) {
  const whole = curve(geometry, line.position_mm, geometry.position);
  return svg("g", { class: landmark },
    path("by-hand", curve(geometry, line.position_mm, geometry.position, (bScan) => line.by_hand[bScan])),
    path("casing", whole),
    path("line", whole),
    ...runs(line.by_hand, (_, bScan) => isHiddenByHand(line, bScan)).flatMap((run) => hiddenStretch(geometry, landmark, run)));
}

/** A hidden line has no place, so its stretch is bracketed at the picture's foot. */
function hiddenStretch(geometry, landmark, run) {
  const [left, right] = geometry.spanPx(run);
  const y = geometry.position.lengthPx - 10 - 28 * LANDMARKS.toReversed().indexOf(landmark);
  const words = `${LANDMARK_NAMES[landmark]} not visible`;
  const x = clamp((left + right) / 2, HALF_LABEL_PX, geometry.sweep.lengthPx - HALF_LABEL_PX);
  const bracket = `M${left} ${y - 4}v8m0 -4H${right}m0 -4v8`;
  return [path("casing", bracket), path("bracket", bracket), text("name middle", x, y - 8, words)];
}

function names(geometry, visible, lines) {
  const labels = visible.flatMap((landmark) => {
    const first = lines[landmark].position_mm.findIndex((mm) => mm !== null);
    if (first < 0) return [];
    const x = Math.min(geometry.sweep.toPx(first - 0.5) + 8, geometry.sweep.lengthPx - HALF_LABEL_PX);
    return { landmark, x, y: geometry.position.toPx(lines[landmark].position_mm[first]) - 9 };
  });
  return spread(labels).map(({ landmark, x, y }) => text(`name ${landmark}`, x, y, LANDMARK_NAMES[landmark]));
}

function sketch({ geometry, points, landmark }) {
  const places = points.map((point) => `${geometry.sweep.toPx(point.b_scan)} ${geometry.position.toPx(point.position_mm)}`);
  const joined = places.length ? `M${places.join("L")}` : "";
  return svg("g", { class: landmark }, path("casing", joined), path("sketch", joined), path("dots", places.map((place) => `M${place}h0`).join("")));
}
