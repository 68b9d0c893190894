// The photo, and on it the overlay and the teeth's tags of the latest preview.

import { element } from "../api.js";

const PLURALS = new Intl.PluralRules("en", { type: "ordinal" });
const ENDINGS = { one: "st", two: "nd", few: "rd", other: "th" };
const LEGEND = [["plaque", "Plaque"], ["outline", "Tooth"], ["loose", "Counted, but in no tooth"]];

export async function loadPhoto(url) {
  const photo = element("img", { src: url, alt: "", draggable: false });
  await photo.decode().catch(() => {
    throw new Error("The photo could not be loaded.");
  });
  return photo;
}

export function overlayImage(src) {
  return element("img", { src, className: "overlay", alt: "", draggable: false, decoding: "sync" });
}

export function drawPreviews(review, viewport) {
  const overlay = overlayImage(review.preview.overlay);
  const tags = element("div", { className: "tags" });
  const draw = () => {
    const { view, values, overlay: src } = review.preview;
    overlay.src = src;
    tags.replaceChildren(...view.teeth.map((tooth) => viewport.place(tagOf(tooth, values), tooth.inside_px)));
  };
  draw();
  review.addEventListener("change", draw);
  viewport.sheet.append(overlay, tags);
}

export function legend() {
  const entries = LEGEND.map(([className, text]) => element("span", {}, element("i", { className }), text));
  return element("div", { className: "legend" }, ...entries);
}

/** A place in the photo is written as "2nd", since "2" and "#2" read as a tooth's number. */
export function nameOf(tooth) {
  return tooth.number ?? `${tooth.position}${ENDINGS[PLURALS.select(tooth.position)]}`;
}

function tagOf(tooth, values) {
  return element("div", { className: tooth.number ? "tooth-tag numbered" : "tooth-tag" },
    element("span", {}, nameOf(tooth)), " ",
    element("strong", {}, values.find((value) => value.region === tooth.region).text));
}
