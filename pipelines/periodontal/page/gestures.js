// What a pointer does on each picture, with each tool.

import { clamp } from "./geometry.js";
import { trackPointer } from "./pointer.js";

const GRAB_PX = 14;
const FINGER_GRAB_PX = 32; // to the corner of a grip
const FAVOUR_PX = 4; // where two lines meet, the chosen one is taken
const LEAST_MOVE_PX = 1;
const SWIPE_PX_PER_B_SCAN = 6;
const WHEEL_PX_PER_B_SCAN = 30;

export function handleProjection(surface, bench) {
  const { geometry, scroller } = bench;
  const bScanOf = (point) => (point.isOnGrip && bench.tool === "move" ? scroller.wanted : geometry.bScanAt(point.x));
  const lineAt = (point) => nearest(bench, point, bScanOf(point), (line, bScan) => Math.abs(geometry.position.toPx(line.position_mm[bScan]) - point.y));

  function draw(point, fromBScan) {
    const bScan = geometry.bScanAt(point.x);
    bench.addPoint({ b_scan: bScan, position_mm: valueAt(geometry.position, point.y) }, fromBScan);
    scroller.goTo(bScan);
    return bScan;
  }

  trackPointer(surface, {
    hover: (point) => surface.classList.toggle("over-line", Boolean(lineAt(point))),
    tap(point) {
      if (bench.tool === "draw") return draw(point);
      const landmark = lineAt(point);
      if (landmark) bench.choose(landmark);
      scroller.goTo(bScanOf(point));
    },
    drag(start, isSideways) {
      if (bench.tool === "draw") {
        const { points } = bench;
        let bScan = draw(start);
        return { move: (point) => (bScan = draw(point, bScan)), cancel: () => bench.tool === "draw" && bench.set({ points }) };
      }
      const landmark = !isSideways && lineAt(start);
      return landmark ? dragLine(bench, landmark, bScanOf(start), start, false) : sweep(bench, start);
    },
  });
}

export function handleProfile(surface, bench) {
  trackPointer(surface, {
    tap: (point) => bench.scroller.goTo(bench.geometry.bScanAt(point.x)),
    drag: (start) => sweep(bench, start),
  });
}

export function handleBScan(surface, bench) {
  const { geometry, scroller } = bench;
  const markAt = (point) => nearest(bench, point, scroller.shown.bScan, (line, bScan) =>
    Math.hypot(geometry.depth.toPx(line.depth_mm[bScan]) - point.x, geometry.position.toPx(line.position_mm[bScan]) - point.y));
  const place = ({ x, y }) =>
    bench.addPoint({ b_scan: scroller.shown.bScan, position_mm: valueAt(geometry.position, y), depth_mm: valueAt(geometry.depth, x) });

  trackPointer(surface, {
    hover: (point) => surface.classList.toggle("over-line", Boolean(markAt(point))),
    tap(point) {
      if (bench.tool === "draw") place(point);
      else if (markAt(point)) bench.choose(markAt(point));
    },
    drag(start) {
      if (bench.tool === "draw" && !start.isTouch) return { move: place };
      const landmark = markAt(start);
      if (landmark) return dragLine(bench, landmark, scroller.shown.bScan, start, true);
      const from = scroller.wanted;
      return { move: (point) => scroller.goTo(from + Math.round((point.x - start.x) / SWIPE_PX_PER_B_SCAN)) };
    },
  });
}

/** One B-scan for a notch of a wheel, and for as much travel on a touchpad. */
export function handleWheel(surface, scroller) {
  let travelPx = 0;
  surface.addEventListener("wheel", (event) => {
    if (event.ctrlKey || scroller.last === 0) return;
    event.preventDefault();
    travelPx += (event.deltaY || event.deltaX) * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : WHEEL_PX_PER_B_SCAN);
    if (Math.abs(travelPx) < WHEEL_PX_PER_B_SCAN) return;
    scroller.step(Math.sign(travelPx));
    travelPx = 0;
  }, { passive: false });
}

function valueAt(axis, px) {
  const marginPx = 2; // a picture may be a little wider than the scan
  return axis.fromPx(clamp(px, marginPx, axis.lengthPx - marginPx));
}

/** A finger takes a line only by its grip, so that a swipe across a picture is never an edit. */
function nearest(bench, point, bScan, distancePx) {
  if (!bench.mayEdit || bench.tool !== "move" || (point.isTouch && !point.isOnGrip)) return undefined;
  const { lines } = bench;
  const awayPx = (landmark) => distancePx(lines[landmark], bScan) - (landmark === bench.landmark ? FAVOUR_PX : 0);
  return bench.visible
    .filter((landmark) => lines[landmark].position_mm[bScan] !== null && awayPx(landmark) <= (point.isOnGrip ? FINGER_GRAB_PX : GRAB_PX))
    .sort((a, b) => awayPx(a) - awayPx(b))[0];
}

function sweep(bench, start) {
  bench.anchor = bench.geometry.bScanAt(start.x);
  return { move: (point) => bench.scroller.goTo(bench.geometry.bScanAt(point.x)) };
}

/** The line moves as far as the pointer does, wherever near it the pointer took hold. */
function dragLine(bench, landmark, bScan, start, hasDepth) {
  const { geometry, scroller } = bench;
  const line = bench.lines[landmark];
  const shifted = (axis, mm, byPx) => valueAt(axis, axis.toPx(mm) + byPx);
  let movedPx = 0;
  bench.choose(landmark);
  scroller.goTo(bScan);
  scroller.isHeld = true;

  function letGo(isKept) {
    scroller.isHeld = false;
    if (isKept) bench.drop();
    else bench.set({ draft: null });
  }

  return {
    move({ x, y }) {
      const place = { landmark, b_scan: bScan, position_mm: shifted(geometry.position, line.position_mm[bScan], y - start.y) };
      if (hasDepth) place.depth_mm = shifted(geometry.depth, line.depth_mm[bScan], x - start.x);
      movedPx = Math.hypot(y - start.y, hasDepth ? x - start.x : 0);
      bench.set({ draft: bench.dragStep(place) });
    },
    end: () => letGo(movedPx >= LEAST_MOVE_PX),
    cancel: () => letGo(false),
  };
}
