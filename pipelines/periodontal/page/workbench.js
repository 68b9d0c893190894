// What the reviewer has in hand, and the steps that it becomes.

import { notify } from "../api.js";
import { LANDMARKS, spoken } from "./landmarks.js";

const MOST_DRAWN_POINTS = 256; // the node's limit

export class Workbench extends EventTarget {
  #review;
  #stepsUnderWay = 0;
  #unsentNudge = null;

  tool = "move";
  landmark = "crest";
  reachMm = 1;
  visible = LANDMARKS;
  /** A drag that is drawn already, and that the node has not yet answered. */
  draft = null;
  /** Points to draw, in the order of their B-scans. They are no edit until they are applied. */
  points = [];
  /** Where the stretch to hide begins. It ends at the wanted B-scan. */
  anchor = 0;

  constructor(review, scroller, geometry) {
    super();
    this.#review = review;
    Object.assign(this, { scroller, geometry, mayEdit: review.mayEdit });
    for (const source of [review, scroller]) source.addEventListener("change", () => this.set({}));
  }

  get view() {
    return this.#review.preview.view;
  }

  /** Whether the numbers have yet to catch up with the lines. */
  get isBusy() {
    return this.draft !== null || this.#stepsUnderWay > 0;
  }

  get lines() {
    const { lines } = this.view;
    return this.draft ? { ...lines, [this.draft.landmark]: dragged(lines[this.draft.landmark], this.draft, this.geometry.pitchMm) } : lines;
  }

  get stretch() {
    return this.tool === "hide" ? [this.anchor, this.scroller.wanted].sort((a, b) => a - b) : null;
  }

  get canApply() {
    return !this.isBusy && (this.tool === "hide" || this.points.length > 0);
  }

  set(changes) {
    Object.assign(this, changes);
    this.dispatchEvent(new Event("change"));
  }

  /** A line that is switched off is never edited unseen. */
  choose(landmark) {
    this.landmark = landmark;
    this.setVisible(landmark, true);
  }

  setVisible(landmark, isVisible) {
    this.set({ visible: LANDMARKS.filter((each) => (each === landmark ? isVisible : this.visible.includes(each))) });
  }

  takeTool(tool) {
    this.set({ tool, points: [], anchor: this.scroller.wanted });
    if (tool !== "move") this.choose(this.landmark);
  }

  dragStep(place) {
    return { kind: "drag", landmark: this.landmark, reach_mm: this.reachMm, ...place };
  }

  drop() {
    const step = this.draft;
    this.#send(() => this.#review.addStep(step), step);
  }

  /** A run of nudges is one step, and a held key waits for the node with one request. */
  nudge(byMm) {
    const bScan = this.scroller.wanted;
    const fromMm = this.lines[this.landmark].position_mm[bScan];
    if (this.tool !== "move" || this.scroller.isHeld) return;
    this.choose(this.landmark);
    if (fromMm === null) return notify(`B-scan ${bScan + 1} does not show ${spoken(this.landmark)}; draw the line there instead.`);
    const step = this.dragStep({ b_scan: bScan, position_mm: fromMm + byMm });
    if (continues(step, this.#unsentNudge)) return this.set({ draft: Object.assign(this.#unsentNudge, step) });
    this.draft = this.#unsentNudge = step;
    const withNudge = (now) => {
      if (this.#unsentNudge === step) this.#unsentNudge = null;
      const steps = now.edits.steps ?? [];
      return { ...now, edits: { ...now.edits, steps: [...(continues(step, steps.at(-1)) ? steps.slice(0, -1) : steps), step] } };
    };
    this.#send(() => this.#review.correct(withNudge), step);
  }

  /** It replaces the points that a stroke has passed over since `fromBScan`. */
  addPoint(point, fromBScan = point.b_scan) {
    const isPassed = ({ b_scan: at }) => at === point.b_scan || (at - fromBScan) * (at - point.b_scan) < 0;
    this.set({ points: [...this.points.filter((each) => !isPassed(each)), point].sort((a, b) => a.b_scan - b.b_scan) });
  }

  /** If the node refuses, the points or the stretch stay, to be put right. */
  apply() {
    if (!this.canApply) return;
    const { landmark, stretch } = this;
    const step = stretch
      ? { kind: "hide", landmark, first_b_scan: stretch[0], last_b_scan: stretch[1] }
      : { kind: "draw", landmark, points: thinned(this.points) };
    this.choose(landmark);
    this.#send(() => this.#review.addStep(step).then(() => this.takeTool("move")));
  }

  setMesialSide(side) {
    this.#send(() => this.#review.edit({ mesial_side: side }));
  }

  async #send(request, draft) {
    this.#stepsUnderWay += 1;
    this.set({});
    await request().catch((error) => notify(error.message));
    this.#stepsUnderWay -= 1;
    this.set(this.draft === draft ? { draft: null } : {});
  }
}

function continues(step, earlier) {
  return Boolean(earlier) && ["kind", "landmark", "b_scan", "reach_mm", "depth_mm"].every((key) => step[key] === earlier[key]);
}

function thinned(points) {
  const count = Math.min(points.length, MOST_DRAWN_POINTS);
  return Array.from({ length: count }, (_, index) => points[Math.round((index * (points.length - 1)) / Math.max(1, count - 1))]);
}

/** The line as the node will give it back, with the same raised cosine, for the eye only. */
function dragged(line, step, pitchMm) {
  if (line.position_mm[step.b_scan] === null) return line;
  const reachMm = Math.max(step.reach_mm ?? Infinity, pitchMm);
  const pull = (bScan) => (1 + Math.cos(Math.PI * Math.min(1, (Math.abs(bScan - step.b_scan) * pitchMm) / reachMm))) / 2;
  const moved = (key) => {
    const byMm = key in step ? step[key] - line[key][step.b_scan] : 0;
    return line[key].map((mm, bScan) => (mm === null ? null : mm + byMm * pull(bScan)));
  };
  return {
    position_mm: moved("position_mm"),
    depth_mm: moved("depth_mm"),
    by_hand: line.by_hand.map((was, bScan) => was || (pull(bScan) > 0 && line.position_mm[bScan] !== null)),
  };
}
