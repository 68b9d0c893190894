"""What is measured, and where. The node reads these without loading torch."""

from pipelines.findings import Concept, Measure

DISTANCE = Measure("gumline-crest", "Gumline to bone crest", "mm")
BONE_LEVEL = Measure("cej-crest", "Bone level (CEJ to crest)", "mm")
RECESSION = Measure("recession", "Recession (CEJ to gumline)", "mm")
SHORTEST = Measure("gumline-bone-3d", "Shortest distance, gumline to bone", "mm")
THICKNESS = Measure("gum-thickness", "Gingival thickness over the bone", "mm")

SCAN = Concept("scan", "Median of the scan")
WORST = Concept("worst", "Worst sustained")
