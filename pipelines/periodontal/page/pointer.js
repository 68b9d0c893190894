// Tells a tap from a drag, for mouse, pen and finger.

const SLOP_PX = { mouse: 4, pen: 8, touch: 10 };

/**
 * `tap` is given a point in the surface's pixels. `drag` is given the first point, and whether the pointer
 * set off sideways; it answers with a gesture: `move`, and `end` and `cancel` if it needs them.
 * A page scroll, a second finger and Escape all cancel.
 */
export function trackPointer(surface, { tap, drag, hover }) {
  let press = null;

  function pointOf(event) {
    const { left, top } = surface.getBoundingClientRect();
    const grip = event.target.closest(".grip");
    return { x: event.clientX - left, y: event.clientY - top, isTouch: event.pointerType === "touch", isOnGrip: Boolean(grip) };
  }

  function cancel() {
    press?.gesture?.cancel?.();
    press = null;
  }

  addEventListener("pointerdown", cancel, { capture: true });
  addEventListener("keydown", (event) => event.key === "Escape" && cancel());
  surface.addEventListener("pointercancel", cancel);
  surface.addEventListener("lostpointercapture", (event) => event.target === surface && cancel());
  surface.addEventListener("pointerdown", (event) => {
    if (!event.isPrimary || event.button !== 0) return;
    press = { id: event.pointerId, start: pointOf(event) };
    surface.setPointerCapture(event.pointerId);
  });
  surface.addEventListener("pointermove", (event) => {
    const point = pointOf(event);
    if (press?.id !== event.pointerId) return hover?.(point);
    const [acrossPx, downPx] = [Math.abs(point.x - press.start.x), Math.abs(point.y - press.start.y)];
    if (!press.gesture && Math.hypot(acrossPx, downPx) < (SLOP_PX[event.pointerType] ?? SLOP_PX.touch)) return;
    press.gesture ??= drag(press.start, acrossPx > downPx);
    press.gesture.move(point);
  });
  surface.addEventListener("pointerup", (event) => {
    if (press?.id !== event.pointerId) return;
    const { gesture, start } = press;
    press = null;
    if (gesture) gesture.end?.();
    else tap(start);
  });
}
