// The plaque editor. A viewer gets the picture and the ways to look at it; a clinician also gets the tools.

import { element, notify } from "../api.js";
import { onKey } from "../keys.js";
import { group, isPressed, keyedButton, toggleButton } from "./controls.js";
import { ARROWS, Crosshair } from "./crosshair.js";
import { watchGestures } from "./gestures.js";
import { drawPreviews, legend, loadPhoto } from "./picture.js";
import { offerSeries } from "./series.js";
import { mountToolbox } from "./toolbox.js";
import { Viewport } from "./viewport.js";

const ZOOM_STEP = 1.5;
const PAN_PX = 60;

export async function mount(review, stage, tools) {
  const viewport = new Viewport(review.preview.view.size_px);
  const hint = element("p", { className: "hint", role: "status" });
  const foot = element("div", { className: "foot" }, hint, legend());
  const say = (sentence) => (hint.textContent = sentence);
  viewport.sheet.append(await loadPhoto(review.pictureUrl("photo")));
  drawPreviews(review, viewport);
  stage.append(element("div", { className: "plaque-editor" }, viewport.frame, foot));

  let crosshair;
  if (review.mayEdit) {
    const hand = mountToolbox(review, viewport, tools, say);
    watchGestures(viewport, hand);
    crosshair = new Crosshair(review, viewport, hand.click);
    document.querySelector(".links").prepend(...seriesButtons(review));
  } else {
    watchGestures(viewport, { click() {} });
    for (const [name, direction] of Object.entries(ARROWS)) {
      onKey(`arrow${name}`, () => viewport.panBy(direction.map((sign) => -sign * PAN_PX)), `Look ${name}`);
    }
    say("Scroll or pinch to zoom, and drag to move the photo.");
  }
  foot.append(element("div", { className: "looking" }, layerButtons(review, viewport), zoomButtons(viewport, crosshair)));
}

/** A photo that has a series' threshold can be rid of it, and keeps its steps. */
function seriesButtons(review) {
  const takeOff = element("button", { onclick: () => review.edit({ divergence_threshold: null }).catch((error) => notify(error.message)) }, "Take off the series’ correction");
  const apply = keyedButton("Apply to the series", "a", () => offerSeries(review));
  const show = () => (takeOff.hidden = !review.edits.divergence_threshold);
  show();
  review.addEventListener("change", show);
  apply.hidden = apply.disabled = Boolean(review.edits.by_hand);
  return [apply, takeOff].map((button) => Object.assign(button, { className: "plain" }));
}

function layerButtons(review, { sheet }) {
  const overlay = toggleButton("Overlay", "o", true, (isOn) => sheet.classList.toggle("bare", !isOn));
  const tags = toggleButton("Tags", "g", true, (isOn) => sheet.classList.toggle("untagged", !isOn));
  // No number changes without the picture showing why.
  review.addEventListener("change", () => isPressed(overlay) || overlay.click());
  return group("Layers", overlay, tags);
}

function zoomButtons(viewport, crosshair) {
  const zoom = (factor) => () => viewport.zoomBy(factor, crosshair?.point ?? viewport.centre);
  onKey("=", zoom(ZOOM_STEP)); // "+" without Shift
  return group("Zoom",
    keyedButton("−", "-", zoom(1 / ZOOM_STEP), "Zoom out"),
    keyedButton("+", "+", zoom(ZOOM_STEP), "Zoom in"),
    keyedButton("Fit", "0", () => viewport.fit(), "Fit the photo"));
}
