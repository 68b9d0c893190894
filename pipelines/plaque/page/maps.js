// What lies where, by a preview's view. Points are [x, y] in pixels of the source photo.

const LABELS = ["background", "clean_tooth", "plaque"];
const MOST_GAP_MAP_PX = 10; // a glint or a dark contact, but no missing tooth
const LEAST_CONTACT_ROWS = 12;

export function isInside(view, point) {
  return point.every((px, axis) => px >= 0 && px < view.size_px[axis]);
}

export function labelAt(view, point) {
  return LABELS[valueAt(view, view.label_map, point)];
}

export function toothAt(view, point) {
  const position = valueAt(view, view.position_map, point);
  return view.teeth.find((tooth) => tooth.position === position);
}

/** The tooth that touches this one along the most rows. `side` is 1 for the photo's right, and -1 for its left. */
export function neighbourOf(view, tooth, side) {
  const { starts, values } = view.position_map;
  const rowOf = (run) => Math.floor(starts[run] / view.map_size_px[0]);
  const contactRows = Array(view.teeth.length + 1).fill(0);
  values.forEach((position, run) => {
    if (position !== tooth.position) return;
    const beside = run + side;
    const isGap = values[beside] === 0 && starts[beside + 1] - starts[beside] <= MOST_GAP_MAP_PX;
    const other = isGap ? beside + side : beside;
    if (values[other] && values[other] !== position && rowOf(other) === rowOf(run)) contactRows[values[other]] += 1;
  });
  const most = Math.max(LEAST_CONTACT_ROWS, ...contactRows);
  return view.teeth.find((each) => contactRows[each.position] === most && side * (each.position - tooth.position) > 0);
}

/** One 32-bit pixel for each of the map's: none of its bits set on the tooth, and all elsewhere. */
export function maskAround(view, tooth) {
  const { starts, values } = view.position_map;
  const mask = new Int32Array(view.map_size_px[0] * view.map_size_px[1]);
  values.forEach((position, run) => position !== tooth.position && mask.fill(-1, starts[run], starts[run + 1]));
  return mask;
}

function valueAt(view, { starts, values }, point) {
  const [column, row] = point.map((px, axis) => Math.floor((px * view.map_size_px[axis]) / view.size_px[axis]));
  return values[starts.findLastIndex((start) => start <= row * view.map_size_px[0] + column)];
}
