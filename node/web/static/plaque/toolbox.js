// The toolbar, and which tool a click or a stroke goes to.

import { notify } from "../api.js";
import { onKey } from "../keys.js";
import { group, isPressed, keyedButton, toggleButton } from "./controls.js";
import { isInside } from "./maps.js";
import { Marks } from "./marks.js";
import { numberTool } from "./numbering.js";
import { flipTools, mergeTool, splitTool } from "./tools.js";

/** Gives the hand that `watchGestures` takes. */
export function mountToolbox(review, viewport, toolbar, say) {
  const marks = new Marks(viewport);
  const bench = { review, viewport, marks, say, reset, addStep };
  const forRegions = flipTools(bench, () => isPressed(wholePatch));
  const forTeeth = [mergeTool(bench), splitTool(bench), numberTool(bench)];
  const buttons = new Map([...forRegions, ...forTeeth].map((tool) => [tool, keyedButton(tool.name, tool.key, () => take(tool))]));
  const wholePatch = toggleButton("Whole patch", "w", false);
  let current;

  function take(tool) {
    current?.forget?.();
    current = tool;
    for (const [each, button] of buttons) button.ariaPressed = String(each === tool);
    wholePatch.disabled = !forRegions.includes(tool);
    reset();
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
  toolbar.append(joined("Regions", forRegions), wholePatch, joined("Teeth", forTeeth));
  onKey("escape", reset, "Cancel a merge, split or numbering");
  review.addEventListener("change", () => current.refresh?.());
  viewport.frame.classList.add("editable");
  take(forRegions[0]);

  return {
    click: (point, event) => isInside(review.preview.view, point) && current.click(point, event),
    get isDrawing() {
      return Boolean(current.stroke);
    },
    trace: (points) => marks.trace(points),
    stroke: (points) => current.stroke?.(points),
  };
}
