// The tool that numbers teeth. After each one it moves on to its neighbour on the right.

import { element, notify } from "../api.js";
import { labelAt, neighbourOf, toothAt } from "./maps.js";
import { parseTooth, spellTooth, toothAfter, toothNamed } from "./numbers.js";
import { nameOf } from "./picture.js";
import { NO_TOOTH_THERE } from "./tools.js";

const REMEMBERED = "gumline-numbering";

export function numberTool({ review, viewport, marks, say, reset }) {
  const numberings = review.preview.view.animal ? ["Triadan"] : ["FDI", "Universal"];
  const select = element("select", { ariaLabel: "Numbering of the teeth" },
    ...numberings.map((name) => element("option", { selected: name === localStorage.getItem(REMEMBERED) }, name)));
  const input = element("input", { ariaLabel: "Tooth number", size: 4, autocomplete: "off", enterKeyHint: "next" });
  const title = element("strong");
  const form = element("form", { className: "numbering", hidden: true }, title, select, input,
    element("button", { className: "primary" }, "Set"),
    element("button", { type: "button", onclick: finish }, "Close"));
  viewport.frame.before(form);
  const underWay = new Map(); // by key: numbers that the node has yet to confirm, since typing does not wait for it
  const numberOf = (tooth) => tooth && (underWay.has(tooth.key) ? underWay.get(tooth.key) : toothNamed(tooth.number));
  let chosen, isTyped;

  function choose(tooth) {
    isTyped = false;
    show(tooth);
    viewport.reveal(tooth.inside_px);
    say("Type its number, then Enter for the next tooth. An empty field clears the number.");
    input.focus();
  }

  function show(tooth) {
    const { view } = review.preview;
    chosen = tooth;
    form.hidden = false;
    title.textContent = tooth.number ?? `${nameOf(tooth)} from the left`;
    marks.light(view, tooth);
    input.inputMode = select.value === "Universal" ? "text" : "numeric";
    if (isTyped) return;
    const second = neighbourOf(view, tooth, -1);
    const first = second && neighbourOf(view, second, -1);
    input.value = spellTooth(view, numberOf(tooth) ?? toothAfter(view, numberOf(first), numberOf(second)), select.value);
    input.select();
  }

  /** A piece that counts in no tooth becomes one. */
  async function outline(point) {
    await review.addStep({ kind: "number", at_px: point, tooth: null });
    choose(toothAt(review.preview.view, point));
  }

  function finish() {
    reset();
    viewport.frame.focus();
  }

  async function submit() {
    const { view } = review.preview;
    const tooth = chosen;
    const number = parseTooth(view, input.value, select.value);
    const next = neighbourOf(view, tooth, 1) ?? view.teeth.find((each) => each.position > tooth.position && !numberOf(each));
    const isNew = number?.number !== numberOf(tooth)?.number;
    if (isNew) underWay.set(tooth.key, number);
    if (next) choose(next);
    else finish();
    if (!isNew) return;
    const isNamed = number && number.number === toothNamed(view.named_tooth)?.number;
    const step = isNamed ? { kind: "place" } : { kind: "number", tooth: number };
    try {
      await review.addStep({ ...step, at_px: tooth.inside_px }).finally(() => underWay.delete(tooth.key));
    } catch (error) {
      if (next && chosen?.key === next.key && !isTyped) choose(tooth);
      throw error;
    }
  }

  form.onsubmit = (event) => {
    event.preventDefault();
    submit().catch((error) => notify(error.message));
  };
  form.addEventListener("keydown", (event) => event.key === "Escape" && finish());
  input.oninput = () => (isTyped = true);
  select.onchange = () => {
    localStorage.setItem(REMEMBERED, select.value);
    show(chosen);
    input.focus();
  };

  return {
    name: "Number",
    key: "n",
    hint: "Click a tooth to number it. For a row, start on the left.",
    click(point) {
      const tooth = toothAt(review.preview.view, point);
      if (tooth) choose(tooth);
      else if (labelAt(review.preview.view, point) === "background") say(NO_TOOTH_THERE);
      else outline(point).catch((error) => notify(error.message));
    },
    /** Keeps the field open, and so a tablet's keyboard, while its tooth is still there. */
    refresh() {
      const tooth = review.preview.view.teeth.find((each) => each.key === chosen?.key);
      if (tooth) show(tooth);
      else reset();
    },
    forget() {
      chosen = null;
      form.hidden = true;
    },
  };
}
