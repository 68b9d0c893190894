// The corrections being made to one result: their history, and the node's preview of the latest.

import { call } from "./api.js";

export class Review extends EventTarget {
  #done = [];
  #undone = [];
  #queue = Promise.resolve();
  #waiting = 0;

  /** An editor that gathers a correction over several gestures replaces this. */
  hasWorkInHand = () => false;

  /** The preview: values, values_digest, view and overlay. Each new one is announced by a "change" event. */
  preview = null;

  constructor(scan, mayEdit, isByHand) {
    super();
    const stored = scan.analysis ?? skipped(scan.row.reason);
    const corrections = isByHand ? { ...stored.corrections, edits: { by_hand: true } } : stored.corrections;
    Object.assign(this, { scan, stored, mayEdit, corrections, url: `/api/results/${scan.row.id}` });
  }

  get edits() {
    return this.corrections.edits;
  }

  get canUndo() {
    return this.#done.length > 0 || this.edits.steps?.length > 0;
  }

  get canRedo() {
    return this.#undone.length > 0;
  }

  /** Whether what is shown differs from what is stored. */
  get isChanged() {
    return JSON.stringify(this.corrections) !== JSON.stringify(this.stored.corrections);
  }

  /** Whether a value that screening gave no number would be saved as a clinician's, just as it was guessed. */
  get isUntouchedByHand() {
    return this.isChanged && this.edits.by_hand && !this.edits.steps?.some(({ kind }) => ["flip", "brush"].includes(kind));
  }

  /** Merely opening a photo to grade it is none. */
  get hasWorkToLose() {
    return this.isChanged && this.#done.length + this.#undone.length > 0;
  }

  pictureUrl(name, index = 0) {
    return `${this.url}/pictures/${name}?index=${index}`;
  }

  open() {
    return this.#show(() => this.corrections, () => {});
  }

  /** `change` maps the corrections to new ones. If the node refuses them, the promise fails and nothing changes. */
  correct(change) {
    return this.#show(() => change(this.corrections), (before) => {
      this.#done.push(before);
      this.#undone = [];
    });
  }

  edit(changes) {
    return this.correct((now) => ({ ...now, edits: { ...now.edits, ...changes } }));
  }

  addStep(step) {
    return this.correct((now) => withSteps(now, [...(now.edits.steps ?? []), step]));
  }

  /** Past this page's own changes, it takes back the steps that were saved earlier. */
  undo() {
    const earlier = () => this.#done.at(-1) ?? (this.canUndo && withSteps(this.corrections, this.edits.steps.slice(0, -1)));
    return this.#show(earlier, (before) => {
      this.#done.pop();
      this.#undone.push(before);
    });
  }

  redo() {
    return this.#show(() => this.#undone.at(-1), (before) => {
      this.#undone.pop();
      this.#done.push(before);
    });
  }

  /** It waits for clicks still under way. */
  settled() {
    return this.#queue;
  }

  /** What is saved is what is on the screen, and all of it. */
  async save(sign) {
    if (this.#waiting) throw new Error("The values are still changing. Look at them, then try again.");
    if (this.hasWorkInHand()) throw new Error("Apply or cancel the correction in hand first.");
    if (this.isChanged && !this.preview) throw new Error("There are no values to look at yet.");
    const values_digest = (this.preview ?? this.stored).values_digest;
    await call("POST", `${this.url}/revisions`, { revision: this.scan.revision, corrections: this.corrections, sign, values_digest });
  }

  /** One at a time and in order, however quick the clicks. */
  #show(next, remember) {
    const shown = this.#queue.then(async () => {
      const corrections = next();
      if (!corrections) return;
      this.preview = await call("POST", `${this.url}/preview`, corrections);
      remember(this.corrections);
      this.corrections = corrections;
      this.dispatchEvent(new Event("change"));
    });
    this.#wait(1);
    this.#queue = shown.catch(() => {}).then(() => this.#wait(-1));
    return shown;
  }

  #wait(more) {
    this.#waiting += more;
    this.dispatchEvent(new CustomEvent("waiting", { detail: this.#waiting > 0 }));
  }
}

/** What a photo that has no revision shows in place of one. */
function skipped(absent_reason) {
  const automatic = { text: "not measured", value: null, absent_reason };
  return { values: [automatic], automatic, corrections: { tooth: null, surface: null, edits: {} }, caveats: [], signatures: [] };
}

function withSteps(corrections, steps) {
  return { ...corrections, edits: { ...corrections.edits, steps } };
}
