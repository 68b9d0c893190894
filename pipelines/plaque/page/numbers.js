// Tooth numbers as people type them, and as a step takes them: { numbering: "FDI" or "Triadan", number }.

/** From a view's "FDI 11". */
export function toothNamed(name) {
  if (!name) return null;
  const [numbering, number] = name.split(" ");
  return { numbering, number: Number(number) };
}

export function parseTooth(view, typed, numbering) {
  const text = typed.trim().replace(/^#/, "").toUpperCase();
  if (!text) return null;
  const number = numbering === "Universal" ? view.fdi_by_universal[text] : /^\d{2,3}$/.test(text) && Number(text);
  const tooth = { numbering: numbering === "Universal" ? "FDI" : numbering, number };
  if (!exists(view, tooth)) throw new Error(`“${typed.trim()}” is not a tooth in ${numbering} numbering.`);
  return tooth;
}

export function spellTooth(view, tooth, numbering) {
  if (!tooth) return "";
  return numbering === "Universal" ? (universalOf(view, tooth) ?? "") : String(tooth.number);
}

/** The tooth after two neighbours along the arch. One alone says nothing: the photo may be taken in a mirror. */
export function toothAfter(view, first, second) {
  if (!first || !second) return null;
  const base = second.numbering === "FDI" ? 10 : 100;
  const [from, to] = [first, second].map(({ number }) => {
    const [quadrant, place] = [Math.floor(number / base), number % base];
    return { arch: Math.ceil(quadrant / 2), along: quadrant % 2 ? 1 - place : place };
  });
  if (from.arch !== to.arch || Math.abs(to.along - from.along) !== 1) return null;
  const along = 2 * to.along - from.along;
  const number = along > 0 ? 2 * to.arch * base + along : (2 * to.arch - 1) * base + 1 - along;
  const tooth = { numbering: second.numbering, number };
  return exists(view, tooth) ? tooth : null;
}

/** The node has the last word on a Triadan number. */
function exists(view, tooth) {
  return Boolean(tooth.numbering === "FDI" ? universalOf(view, tooth) : tooth.number);
}

function universalOf(view, tooth) {
  return Object.keys(view.fdi_by_universal).find((name) => view.fdi_by_universal[name] === tooth.number);
}
