// The toolbar, and which tool a click or a stroke goes to.

import { element, notify } from "../api.js";
import { onKey } from "../keys.js";
import { group, isPressed, keyedButton, toggleButton } from "./controls.js";
import { isInside } from "./maps.js";
import { Marks } from "./marks.js";
import { numberTool } from "./numbering.js";
import { flipTools, mergeTool, placeTool, splitTool } from "./tools.js";

/** Gives the hand that `watchGestures` takes. */
export function mountToolbox(review, viewport, toolbar, say) {
  const marks = new Marks(viewport);
  const bench = { review, viewport, marks, say, reset, addStep };
  const wholePatch = toggleButton("Whole patch", "w", false, (isOn) => isOn && isPressed(brush) && brush.click());
  const brush = toggleButton("Brush", "u", false, (isOn) => {
    if (isOn && isPressed(wholePatch)) wholePatch.click();
    take(current);
  });
  // In pixels of the window, so that zooming in makes it finer.
  const brushSize = element("input", { type: "range", min: 2, max: 60, value: 14, ariaLabel: "Brush size", className: "brush-size" });
  const reach = {
    get wholePatch() {
      return isPressed(wholePatch);
    },
    get brushPx() {
      return isPressed(brush) ? Math.ceil((10 * brushSize.value) / viewport.scale) / 10 : 0;
    },
  };
  const forRegions = flipTools(bench, reach);
  const place = placeTool(bench);
  const forTeeth = [mergeTool(bench), splitTool(bench), place, numberTool(bench)];
  const buttons = new Map([...forRegions, ...forTeeth].map((tool) => [tool, keyedButton(tool.name, tool.key, () => take(tool))]));
  let current, wasAsking;

  function take(tool) {
    current?.forget?.();
    current = tool;
    for (const [each, button] of buttons) button.ariaPressed = String(each === tool);
    wholePatch.disabled = brush.disabled = !forRegions.includes(tool);
    brushSize.hidden = brush.disabled || !isPressed(brush);
    reset();
  }

  /** While nobody knows which tooth the source means, the next click says so. */
  function followNamedTooth() {
    const { named_tooth: named, teeth } = review.preview.view;
    const isAsking = Boolean(named) && teeth.length > 0 && !teeth.some((tooth) => tooth.number_from_source);
    Object.assign(buttons.get(place), { hidden: !named, disabled: !named, textContent: `Place ${named}`, ariaLabel: `Place ${named}` });
    if (isAsking && !wasAsking) take(place);
    else if (!current || (current === place && !isAsking)) take(forRegions[0]);
    wasAsking = isAsking;
  }

  /** Drops a correction that is half made. */
  function reset() {
    current.forget?.();
    marks.clear();
    say(current.hint);
  }

  function addStep(step) {
    reset();
    review.addStep(step).catch((error) => notify(error.message));
  }

  const joined = (name, tools) => group(name, ...tools.map((tool) => buttons.get(tool)));
  toolbar.append(joined("Regions", forRegions), group("Reach", wholePatch, brush), brushSize, joined("Teeth", forTeeth));
  onKey("escape", reset, "Cancel a merge, split or numbering");
  review.addEventListener("change", () => {
    followNamedTooth();
    current.refresh?.();
  });
  viewport.frame.classList.add("editable");
  followNamedTooth();

  return {
    click: (point, event) => isInside(review.preview.view, point) && current.click(point, event),
    get isDrawing() {
      return Boolean(current.stroke);
    },
    trace: (points) => marks.trace(points, brushSize.hidden ? undefined : 2 * brushSize.value),
    stroke: (points) => current.stroke?.(points),
  };
}
