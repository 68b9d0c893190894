// A patient over time: one tooth at a time, and a choice of pictures.

const teeth = [...document.querySelectorAll("button.tooth")];
const sectionId = (tooth) => tooth.getAttribute("aria-controls");

function open(chosen) {
  for (const tooth of teeth) {
    tooth.ariaPressed = String(tooth === chosen);
    document.getElementById(sectionId(tooth)).hidden = tooth !== chosen;
  }
  // The back button returns to this tooth, and the address says nothing of the patient.
  history.replaceState({ tooth: sectionId(chosen) }, "");
}

teeth.forEach((tooth, index) => {
  tooth.onclick = () => open(tooth);
  tooth.onkeydown = (event) => {
    const next = event.altKey ? null : teeth[index + { ArrowLeft: -1, ArrowRight: 1 }[event.key]];
    next?.focus();
    next?.click();
  };
});
teeth.find((tooth) => sectionId(tooth) === history.state?.tooth)?.click();

for (const chooser of document.querySelectorAll("[data-chooser]")) {
  const select = chooser.querySelector("select");
  select.onchange = () =>
    chooser.querySelectorAll(".tile").forEach((tile, index) => (tile.hidden = index !== select.selectedIndex));
}
