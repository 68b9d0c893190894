// The three lines, by the names that the API and people give them.

export const LANDMARK_NAMES = { gumline: "Gumline", crest: "Crest", cej: "CEJ" };
export const LANDMARKS = Object.keys(LANDMARK_NAMES);

/** As within a sentence. */
export const spoken = (landmark) => (landmark === "cej" ? "the CEJ" : `the ${landmark}`);

export const isHiddenByHand = (line, bScan) => line.by_hand[bScan] && line.position_mm[bScan] === null;
