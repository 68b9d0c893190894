// The dialog that mends a patient's details, moves results to another person, or files held inputs.

import { attempt, call, notifyOnNextPage, onSubmit } from "./api.js";

const HEADINGS = { mend: "Mend this patient’s details", move: "Move to another patient", file: "File under a patient" };
const CONFIRMS = { mend: "Mend the details", move: "Move and withdraw" };
const NOTICES = { mend: "The details are mended.", move: "It has moved. The new results will appear in the worklist." };

const dialog = document.getElementById("refile");
const form = dialog.querySelector("form");
const consequences = document.getElementById("consequences");
const submit = form.querySelector(".primary");
let chosen;
let foreseen; // for the details as they stand in the form

function show(preview) {
  foreseen = preview;
  consequences.hidden = !preview;
  consequences.textContent = preview?.sentences.join("\n") ?? "";
  submit.textContent = CONFIRMS[preview?.kind] ?? (chosen.revisions ? "Continue" : "File under this patient");
}

async function detailsToStartFrom({ task, refileInput }) {
  if (task === "move") return {}; // or the wrong person's birth date would stay
  const patient = await call("GET", `/api/inputs/${refileInput}/patient`).catch(() => ({ name: "" }));
  const [family, ...given] = patient.name.split("=")[0].split("^").slice(0, 3);
  return { ...patient, family_name: family, given_name: given.join(" ").trim() };
}

for (const button of document.querySelectorAll("[data-refile-input]")) {
  button.onclick = () => attempt(button, async () => {
    chosen = button.dataset;
    const patient = await detailsToStartFrom(chosen);
    for (const input of form.querySelectorAll("input")) input.value = patient[input.name] ?? "";
    for (const name of ["id", "issuer"]) form.elements[name].readOnly = chosen.task === "mend";
    form.querySelector("h2").textContent = HEADINGS[chosen.task];
    document.getElementById("left-behind")?.toggleAttribute("hidden", chosen.task !== "move");
    show(null);
    dialog.showModal();
  });
}

form.oninput = () => show(null);

onSubmit(form, async (patient) => {
  if (!chosen.revisions) await call("POST", `/api/inputs/${chosen.refileInput}/refiling`, patient);
  else {
    const refiling = { revisions: JSON.parse(chosen.revisions), patient };
    if (!foreseen) {
      const preview = await call("POST", "/api/refilings/preview", refiling);
      if (chosen.task === "mend" && preview.kind === "move") throw new Error("These are another person’s details: use Wrong patient.");
      return show(preview);
    }
    await call("POST", "/api/refilings", refiling);
    notifyOnNextPage(NOTICES[foreseen.kind]);
  }
  location.reload();
});
