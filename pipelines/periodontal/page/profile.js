// The distance in each B-scan, under that B-scan's place in the projection.

import { element } from "../api.js";
import { band, cursor, curve, path, runs, svg, text } from "./drawing.js";
import { axis } from "./geometry.js";

const LEAST_TOP_MM = 4;
const NAMES_PX = 20; // under the plot, for the thirds
const WORDS_PX = 90; // room for two words

export function profileView(bench) {
  const { geometry, scroller } = bench;
  const marks = svg("svg", { "aria-hidden": true });
  const surface = element("div", { className: "profile", role: "img", ariaLabel: "Distance from gumline to crest in each B-scan" }, marks);

  bench.addEventListener("change", () => {
    const { distance_mm: distancesMm, thirds, lines } = bench.view;
    const heightPx = Math.max(0, surface.clientHeight - NAMES_PX);
    const topMm = Math.max(LEAST_TOP_MM, Math.ceil(1.25 * Math.max(...distancesMm))); // room for the title
    const length = axis(topMm, 0, heightPx);
    const hereMm = distancesMm[scroller.wanted];
    marks.replaceChildren(
      ...ticks(geometry, length, topMm),
      ...runs(distancesMm, (mm) => mm === null).flatMap((run) => gap(geometry.spanPx(run), heightPx)),
      ...thirds.flatMap((third) => namedThird(geometry, third, heightPx)),
      ...(bench.stretch ? [band(`stretch ${bench.landmark}`, geometry.spanPx(bench.stretch), heightPx)] : []),
      cursor(bench, heightPx),
      svg("g", { class: "measured" },
        path("by-hand", curve(geometry, distancesMm, length, (bScan) => lines.gumline.by_hand[bScan] || lines.crest.by_hand[bScan])),
        path("casing", curve(geometry, distancesMm, length)),
        path("distance", curve(geometry, distancesMm, length)),
        path("dots", hereMm === null ? "" : `M${geometry.sweep.toPx(scroller.wanted)} ${length.toPx(hereMm)}h0`)),
      text("title", 10, 15, "Gumline to crest, mm"),
    );
  });
  return surface;
}

function ticks(geometry, length, topMm) {
  const stepMm = Math.ceil(topMm / 5);
  return Array.from({ length: Math.floor(topMm / stepMm) + 1 }, (_, index) => index * stepMm).flatMap((mm) => [
    path("grid", `M0 ${length.toPx(mm)}H${geometry.sweep.lengthPx}`),
    text("faint end", -7, length.toPx(mm) + 4, String(mm)),
  ]);
}

function gap([left, right], heightPx) {
  const words = right - left > WORDS_PX ? "Not measured" : "";
  return [band("gap", [left, right], heightPx), text("faint middle", (left + right) / 2, heightPx * 0.65, words)];
}

function namedThird(geometry, third, heightPx) {
  const [left, right] = geometry.spanPx([third.first_b_scan, third.last_b_scan]);
  const [shortName] = third.name.split(right - left > WORDS_PX ? "," : " ");
  return [path("grid", `M${left} 0V${heightPx}M${right} 0V${heightPx}`), text("faint middle", (left + right) / 2, heightPx + 15, shortName)];
}
