// The dialog that files results, or a held input, under a patient.

import { attempt, call, onSubmit } from "./api.js";

const dialog = document.getElementById("refile");
const form = dialog.querySelector("form");
let chosen;

for (const button of document.querySelectorAll("[data-refile-input]")) {
  button.onclick = () => attempt(button, async () => {
    chosen = button.dataset;
    // An unreadable image has no patient to start from.
    const patient = await call("GET", `/api/inputs/${chosen.refileInput}/patient`).catch(() => ({ name: "" }));
    [patient.family_name, patient.given_name] = patient.name.split("^");
    for (const input of form.querySelectorAll("input")) input.value = patient[input.name] ?? "";
    dialog.showModal();
  });
}

onSubmit(form, async (patient) => {
  if (chosen.revisions) await call("POST", "/api/refilings", { revisions: JSON.parse(chosen.revisions), patient });
  else await call("POST", `/api/inputs/${chosen.refileInput}/refiling`, patient);
  location.reload();
});
