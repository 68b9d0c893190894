// Where millimetres and B-scans fall on the screen. Both pictures stand upright, at one scale, so that a
// landmark is at the same height in each.

const NARROWEST_SHARE = 0.5; // of the projection's height: a thinner one could not be pointed at

export const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

/** A linear map between values and pixels. `start` may be greater than `end`. */
export function axis(start, end, lengthPx) {
  return {
    lengthPx,
    toPx: (value) => ((value - start) / (end - start)) * lengthPx,
    fromPx: (px) => start + (px / lengthPx) * (end - start),
  };
}

export class Geometry {
  constructor({ pictures, b_scans: bScans, b_scan_pitch_mm: statedPitchMm }) {
    const { top_position_mm: topMm, bottom_position_mm: bottomMm } = pictures.projection;
    Object.assign(this, { pictures, bScans, fieldMm: Math.abs(bottomMm - topMm), downward: Math.sign(bottomMm - topMm) });
    this.depthMm = pictures["b-scan"].bottom_depth_mm - pictures["b-scan"].top_depth_mm;
    // Without a stated pitch the sweep is taken as square, as the node takes it for a drag's reach.
    this.pitchMm = statedPitchMm ?? this.fieldMm / bScans;
    this.sweepMm = bScans > 1 ? Math.max(bScans * this.pitchMm, NARROWEST_SHARE * this.fieldMm) : 0;
    this.isWidthToScale = statedPitchMm !== null && this.sweepMm === bScans * this.pitchMm;
  }

  /** As large as the room allows, with `leastBScanPx` of its width left beside the projection. */
  fit(widthPx, heightPx, leastBScanPx) {
    const { projection, "b-scan": bScan } = this.pictures;
    const limits = [heightPx / this.fieldMm, widthPx / (this.sweepMm + this.depthMm), (widthPx - leastBScanPx) / this.sweepMm];
    this.pxPerMm = Math.max(1, Math.min(...limits));
    this.position = axis(projection.top_position_mm, projection.bottom_position_mm, this.fieldMm * this.pxPerMm);
    this.sweep = axis(projection.left_b_scan, projection.right_b_scan, this.sweepMm * this.pxPerMm);
    this.depth = axis(bScan.top_depth_mm, bScan.bottom_depth_mm, this.depthMm * this.pxPerMm);
  }

  bScanAt(xPx) {
    return clamp(Math.round(this.sweep.fromPx(xPx)), 0, this.bScans - 1);
  }

  /** The left and right edges of a stretch of B-scans. */
  spanPx([first, last]) {
    return [this.sweep.toPx(first - 0.5), this.sweep.toPx(last + 0.5)];
  }
}
