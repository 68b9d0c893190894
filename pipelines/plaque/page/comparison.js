// A photo before and after a series' correction, side by side. The two zoom and pan together.

import { element } from "../api.js";
import { group } from "./controls.js";
import { watchGestures } from "./gestures.js";
import { overlayImage } from "./picture.js";
import { Viewport } from "./viewport.js";

const ZOOM_STEP = 2;

/** Gives the two figures, and the buttons for looking at them. */
export function comparison(photo, { before, after, overlay_before }) {
  const sizePx = after.view.size_px;
  const viewports = [overlay_before, after.overlay].map((overlay) => {
    const viewport = new Viewport(sizePx);
    viewport.frame.style.aspectRatio = Math.max(sizePx[0] / sizePx[1], 1.3);
    viewport.sheet.append(photo.cloneNode(), overlayImage(overlay));
    watchGestures(viewport, { click() {}, letsWheelScroll: true });
    return viewport;
  });
  const [left, right] = viewports;
  left.onMove = () => right.follow(left);
  right.onMove = () => left.follow(right);

  const button = (text, ariaLabel, onclick) => element("button", { ariaLabel, onclick }, text);
  const overlay = button("Overlay", "Overlay", () => {
    for (const { sheet } of viewports) overlay.ariaPressed = String(!sheet.classList.toggle("bare"));
  });
  overlay.ariaPressed = "true";
  const figure = (caption, value, { frame }) => element("figure", {}, frame,
    element("figcaption", {}, `${caption} `, element("strong", { className: "number" }, value.text)));
  return {
    figures: [figure("Before", before, left), figure("After", after.values[0], right)],
    buttons: group("Looking", overlay,
      button("−", "Zoom out", () => left.zoomBy(1 / ZOOM_STEP)),
      button("+", "Zoom in", () => left.zoomBy(ZOOM_STEP))),
  };
}
