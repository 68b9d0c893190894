// Files chosen in the dialog, or dropped anywhere on the worklist.

import { call, notify, onSubmit } from "./api.js";

const SETTLE_MS = 1000; // for the node to admit the last file, so that the list shows it
const dialog = document.getElementById("upload");
const form = dialog.querySelector("form");

addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  event.preventDefault();
  if (!event.dataTransfer.files.length) return;
  if (!dialog.open) form.reset(); // never the last patient's details for new files
  form.files.files = event.dataTransfer.files;
  if (!dialog.open) dialog.showModal();
});

onSubmit(form, async ({ files: _, taken_on, number, numbering, surface, sender, ...patient }) => {
  const files = [...form.files.files];
  if (number && files.length > 1 && !confirm(`Is tooth ${number} in the middle of all ${files.length} photos?`)) return;
  const about = {
    patient: Object.values(patient).some(Boolean) ? patient : null,
    taken_on: taken_on || null,
    tooth: number ? { numbering, number } : null,
    surface: surface || null,
    sender,
  };
  const [failed, problems] = [new DataTransfer(), []];
  for (const [index, file] of files.entries()) {
    const body = new FormData();
    body.set("about", JSON.stringify({ ...about, number: index + 1 }));
    body.set("file", file, "file"); // its name may hold the patient's
    await call("POST", "/api/uploads", body).catch((error) => {
      failed.items.add(file);
      problems.push(`${file.name}: ${error.message}`);
    });
  }
  if (problems.length) {
    form.files.files = failed.files;
    throw new Error([`${files.length - problems.length} of ${files.length} were added.`, ...problems.slice(0, 5)].join("\n"));
  }
  dialog.close();
  notify(`Added ${files.length}.`);
  setTimeout(() => location.assign("/?tab=all"), SETTLE_MS);
});
