// Which B-scan is wanted, and which is on the screen. The two differ while a picture is on its way.

import { call, element, notify } from "../api.js";
import { clamp } from "./geometry.js";

const MOST_KEPT = 64;
const REST_MS = 150;

export async function loadPicture(url) {
  const image = element("img", { src: url });
  await image.decode().catch(async () => {
    await call("GET", url); // an image does not tell why it failed, and the node does
    throw new Error("The picture did not arrive. Try again.");
  });
  return image;
}

/** It asks for one picture at a time, since one process serves pictures and previews in turn. */
export class Scroller extends EventTarget {
  #review;
  #kept = new Map();
  #isLoading = false;
  #restTimer;

  /** While a line is being dragged, the picture under it stays. */
  isHeld = false;

  constructor(review, bScan, image) {
    super();
    this.#review = review;
    this.#kept.set(bScan, image);
    Object.assign(this, { wanted: bScan, shown: { bScan, image }, last: review.preview.view.b_scans - 1 });
  }

  goTo(bScan) {
    if (!this.isHeld) this.wanted = clamp(bScan, 0, this.last);
    this.#catchUp();
  }

  step(count) {
    this.goTo(this.wanted + count);
  }

  #catchUp() {
    clearTimeout(this.#restTimer);
    if (this.#kept.has(this.wanted)) {
      const onward = this.wanted + Math.sign(this.wanted - this.shown.bScan);
      this.#show(this.wanted);
      if (onward >= 0 && onward <= this.last) this.#restTimer = setTimeout(() => this.#load(onward), REST_MS);
    } else this.#load(this.wanted);
    this.dispatchEvent(new Event("change"));
  }

  #show(bScan) {
    this.shown = { bScan, image: this.#kept.get(bScan) };
  }

  async #load(bScan) {
    if (this.#isLoading || this.#kept.has(bScan)) return;
    this.#isLoading = true;
    try {
      this.#kept.set(bScan, await loadPicture(this.#review.pictureUrl("b-scan", bScan)));
      if (this.#kept.size > MOST_KEPT) this.#kept.delete(this.#kept.keys().next().value);
      // During a quick scroll, one that was passed on the way is better than a frozen picture.
      if (this.wanted !== bScan && Math.abs(this.wanted - bScan) < Math.abs(this.wanted - this.shown.bScan)) this.#show(bScan);
    } catch (error) {
      if (this.wanted === bScan) {
        notify(error.message);
        this.wanted = this.shown.bScan;
      }
    }
    this.#isLoading = false;
    this.#catchUp();
  }
}
