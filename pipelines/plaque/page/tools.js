// The tools that flip, brush, merge, split and place the source's number.
// Each has a name, a key, a hint and `click(point, event)`.
// One that keeps a half-made correction has `refresh()`, for a new preview, and `forget()`.

import { isInside, labelAt, toothAt } from "./maps.js";

export const NO_TOOTH_THERE = "No tooth is there. Click inside a tooth's outline.";

const MOST_LINE_POINTS = 200; // that the node takes
const OPPOSITES = { plaque: "clean_tooth", clean_tooth: "plaque" };
const ON_BACKGROUND = "That is background. To count it, choose Plaque or Clean first.";
const BRUSH_HINT = "Drag to paint. Begun on a tooth, a stroke keeps to the teeth.";

/** `reach` says whether a click takes a `wholePatch`, and gives the `brushPx` radius while the brush is on. */
export function flipTools({ review, say, addStep }, reach) {
  const tool = (name, key, hint, targetOf) => ({
    name,
    key,
    get hint() {
      return reach.brushPx ? BRUSH_HINT : hint;
    },
    get stroke() {
      return reach.brushPx ? (points) => brush(points, targetOf) : undefined;
    },
    click(point, event) {
      if (reach.brushPx) return brush([point], targetOf);
      const label = labelAt(review.preview.view, point);
      const to = targetOf(label);
      if (!to) say(ON_BACKGROUND);
      else if (to === label) say(`That is ${to.replace("_", " ")} already.`);
      else addStep({ kind: "flip", at_px: point, to, whole_patch: reach.wholePatch || event.shiftKey });
    },
  });

  function brush(points, targetOf) {
    const { view } = review.preview;
    const label = isInside(view, points[0]) ? labelAt(view, points[0]) : "background";
    const to = targetOf(label);
    if (!to) say(ON_BACKGROUND);
    else addStep({ kind: "brush", line_px: thinned(points), radius_px: reach.brushPx, to, teeth_only: label !== "background" });
  }

  return [
    // It leaves the background alone, so that a stray click beside the teeth changes no number.
    tool("Flip", "f", "Click plaque to make it clean, or clean tooth to make it plaque.", (label) => OPPOSITES[label]),
    tool("Plaque", "p", "Click a region to count it as plaque.", () => "plaque"),
    tool("Clean", "c", "Click a region to count it as clean tooth.", () => "clean_tooth"),
    tool("Background", "b", "Click gum, a crown or a wire to leave it out of the count.", () => "background"),
  ];
}

export function placeTool({ review, say, addStep }) {
  return {
    name: "Place",
    key: "l",
    get hint() {
      return `Click the tooth that is ${review.preview.view.named_tooth}.`;
    },
    click(point) {
      if (labelAt(review.preview.view, point) === "background") say(NO_TOOTH_THERE);
      else addStep({ kind: "place", at_px: point });
    },
  };
}

export function mergeTool(bench) {
  return {
    name: "Merge",
    key: "m",
    hint: "Click one part of a tooth, then the part next to it.",
    ...twoClicks(bench, "Now click the part to join it with. Esc cancels.",
      (first_px, second_px) => bench.addStep({ kind: "merge", first_px, second_px })),
  };
}

export function splitTool(bench) {
  const stroke = (points) => bench.addStep({ kind: "split", line_px: thinned(points) });
  return {
    name: "Split",
    key: "s",
    hint: "Draw a line where two teeth meet, or click its two ends.",
    stroke,
    ...twoClicks(bench, "Now click the line's other end. Esc cancels.", (...ends) => stroke(ends)),
  };
}

function thinned(points) {
  const stride = Math.ceil(points.length / (MOST_LINE_POINTS - 1));
  return points.filter((_, index) => index % stride === 0 || index === points.length - 1);
}

function twoClicks({ review, marks, say }, hintBetween, act) {
  let first;
  function refresh() {
    if (!first) return;
    const { view } = review.preview;
    const tooth = toothAt(view, first);
    marks.clear();
    marks.pin(first);
    if (tooth) marks.light(view, tooth);
  }
  return {
    click(point) {
      if (first) return act(first, point);
      first = point;
      refresh();
      say(hintBetween);
    },
    refresh,
    forget() {
      first = null;
    },
  };
}
