// Tells clicks, strokes, pans and pinches apart. What once moved, or had a second finger, is never a click.

const SLOP_PX = { mouse: 4, pen: 8, touch: 10 };
const DOUBLING_WHEEL_PX = 350;
const DOUBLING_TOUCHPAD_PX = 70; // a pinch on a touchpad comes as a wheel with Ctrl
const LINE_PX = 30;

const spotOf = (event) => [event.clientX, event.clientY];
const minus = (one, other) => one.map((px, axis) => px - other[axis]);
const distance = (one, other) => Math.hypot(...minus(one, other));
const middle = ([one, other = one]) => one.map((px, axis) => (px + other[axis]) / 2);

/** `hand` has `click(point, event)`. While it `isDrawing`, a drag goes to its `trace(points)` and `stroke(points)`. */
export function watchGestures(viewport, hand) {
  const { frame } = viewport;
  const spots = new Map(); // by pointer
  let kind; // "click", "stroke" or "pan"
  let firstSpot, points;

  function becomePan() {
    if (kind === "stroke") hand.trace([]);
    kind = "pan";
  }

  frame.onpointerdown = (event) => {
    if (event.isPrimary) spots.clear(); // a context menu can swallow a release
    frame.setPointerCapture(event.pointerId);
    spots.set(event.pointerId, (firstSpot = spotOf(event)));
    points = [viewport.pointAt(firstSpot)];
    if (spots.size > 1 || event.button !== 0 || event.ctrlKey) becomePan();
    else kind = "click";
  };

  frame.onpointermove = (event) => {
    if (!spots.has(event.pointerId)) return;
    const spot = spotOf(event);
    if (kind === "click") {
      if (distance(spot, firstSpot) <= (SLOP_PX[event.pointerType] ?? SLOP_PX.mouse)) return;
      kind = hand.isDrawing ? "stroke" : "pan";
    }
    if (kind === "stroke") {
      points.push(viewport.pointAt(spot));
      return hand.trace(points);
    }
    const before = [...spots.values()];
    const after = [...spots.set(event.pointerId, spot).values()];
    if (spots.size === 2) viewport.zoomBy(distance(...after) / distance(...before) || 1, viewport.pointAt(middle(before)));
    viewport.panBy(minus(middle(after), middle(before)));
  };

  frame.onpointerup = (event) => {
    if (!spots.delete(event.pointerId)) return;
    if (kind === "click") hand.click(points[0], event);
    if (kind !== "stroke") return;
    hand.trace([]);
    hand.stroke(points);
  };

  frame.onpointercancel = (event) => spots.delete(event.pointerId) && becomePan();
  frame.oncontextmenu = (event) => event.preventDefault();

  frame.addEventListener("wheel", (event) => {
    if (hand.letsWheelScroll && !event.ctrlKey) return;
    event.preventDefault();
    const turnedPx = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : LINE_PX);
    const doublingPx = event.ctrlKey ? DOUBLING_TOUCHPAD_PX : DOUBLING_WHEEL_PX;
    viewport.zoomBy(2 ** (-turnedPx / doublingPx), viewport.pointAt(spotOf(event)));
  }, { passive: false });
}
