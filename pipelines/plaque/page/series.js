// "Apply to the series": the other photos before and after, and the saving of those that stay ticked.

import { attempt, call, element, notify } from "../api.js";
import { comparison } from "./comparison.js";
import { loadPhoto } from "./picture.js";

const ADVICE = "Your corrections become one threshold, which often goes too far. Only photos like yours are ticked: untick each one where “After” is worse. The largest change is first.";

const photos = (count) => `${count} photo${count === 1 ? "" : "s"}`;

export async function offerSeries(review) {
  const summary = element("p", { className: "quiet", role: "status" }, "Working out what would change…");
  const list = element("div", { className: "photos" });
  const close = element("button", { onclick: () => dialog.close() }, "Cancel");
  const apply = element("button", { className: "primary", hidden: true });
  const dialog = element("dialog", { className: "series", ariaLabel: "Apply to the series", onclose: () => dialog.remove() },
    element("h2", {}, "Apply to the series"), summary, list, element("div", { className: "buttons" }, close, apply));
  document.body.appendChild(dialog).showModal();

  let series;
  try {
    await review.settled();
    series = await call("POST", `${review.url}/series-preview`, review.corrections);
  } catch (error) {
    dialog.close();
    return notify(error.message);
  }

  // The largest change comes first, so that it is not the one that nobody scrolls to.
  const offers = series.photos.filter((effect) => effect.after)
    .sort((one, other) => Math.abs(changeOf(other)) - Math.abs(changeOf(one)))
    .map((effect) => new Offer(effect, count));
  const ticked = () => offers.filter((offer) => offer.tick.checked);
  function count() {
    Object.assign(apply, { textContent: `Apply to ${photos(ticked().length)}`, disabled: !ticked().length });
  }

  list.append(...offers.map((offer) => offer.card), ...series.photos.filter((effect) => !effect.after).map(leftAlone));
  if (!offers.length) return conclude(series.photos.length ? "No other photo would change." : "This series has no other photo.");
  await Promise.all(offers.map((offer) => offer.shown));
  summary.textContent = ADVICE;
  apply.hidden = false;
  count();

  apply.onclick = () => attempt(apply, async () => {
    const chosen = ticked();
    let saved = 0;
    for (const offer of offers) offer.tick.disabled = true;
    close.disabled = true;
    dialog.oncancel = () => !close.disabled;
    for (const [index, offer] of chosen.entries()) {
      summary.textContent = `Saving ${index + 1} of ${chosen.length}…`;
      if (await offer.save(series.threshold)) saved += 1;
    }
    const outcome = saved < chosen.length ? `${saved} of ${photos(chosen.length)} saved: see why below.` : `${photos(saved)} saved, unsigned.`;
    conclude(review.isChanged ? `${outcome} The photo that you corrected is still to be signed or saved.` : outcome);
    list.querySelector(".problem")?.scrollIntoView({ block: "nearest" });
  });

  function conclude(sentence) {
    summary.textContent = sentence;
    apply.hidden = true;
    Object.assign(close, { textContent: "Close", disabled: false }).focus();
  }
}

/** A photo that the threshold would change. It can be ticked only once its pictures are there to be judged. */
class Offer {
  constructor(effect, onTick) {
    this.effect = effect;
    this.tick = element("input", { type: "checkbox", disabled: true, onchange: onTick });
    const { before } = effect;
    const change = changeOf(effect);
    this.heading = element("div", { className: "inline" },
      element("label", {}, this.tick, titleOf(effect)),
      element("span", { className: "quiet push" }, `${before.region_name}: ${change < 0 ? "−" : "+"}${Math.abs(change).toFixed(1)} points`));
    this.card = element("section", { className: "offer" }, this.heading);
    this.shown = loadPhoto(`${urlOf(effect)}/pictures/photo`).then((photo) => {
      const { figures, buttons } = comparison(photo, effect);
      this.heading.append(buttons);
      if (effect.unlike_because) this.card.append(element("p", { className: "quiet" }, `Not ticked. ${effect.unlike_because}`));
      this.card.append(...figures);
      Object.assign(this.tick, { checked: !effect.unlike_because, disabled: false });
    }, (error) => this.#fail(error));
  }

  async save(threshold) {
    const { revision, after } = this.effect;
    try {
      await call("POST", `${urlOf(this.effect)}/threshold`, { revision, threshold, values_digest: after.values_digest });
    } catch (error) {
      this.#fail(error);
      return false;
    }
    const saved = element("span", { className: "tag good" }, "Saved");
    const takeOff = element("button", { onclick: () => attempt(takeOff, () => this.#takeOff(saved, takeOff)) }, "Take it off again");
    this.heading.append(saved, takeOff);
    return true;
  }

  /** Back to the threshold that it had, if any. */
  async #takeOff(tag, button) {
    const { revision, threshold_before: threshold } = this.effect;
    try {
      await call("POST", `${urlOf(this.effect)}/threshold`, { revision: revision + 1, threshold });
    } catch (error) {
      return this.#fail(error);
    }
    this.tick.checked = false;
    Object.assign(tag, { className: "tag", textContent: "Taken off" });
    button.remove();
  }

  #fail(error) {
    this.tick.checked = false;
    this.heading.after(element("p", { className: "problem", role: "alert" }, `Not changed. ${error.message}`));
  }
}

function leftAlone(effect) {
  return element("section", { className: "left-alone" },
    element("img", { src: `${urlOf(effect)}/files/preview.jpg`, alt: "" }),
    element("div", {},
      element("p", {}, `${titleOf(effect)} · `, element("strong", { className: "number" }, effect.before.text)),
      element("p", { className: "quiet" }, `Left alone. ${effect.left_because}`)));
}

function changeOf({ before, after }) {
  return after.values[0].value - before.value;
}

function titleOf(effect) {
  return `${effect.title} (result ${effect.result_id})`;
}

function urlOf(effect) {
  return `/api/results/${effect.result_id}`;
}
