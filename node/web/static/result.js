// A result's page: its values and the decisions on it. The pipeline's own editor draws the pictures.

import { attempt, call, element, notify, notifyOnNextPage, onSubmit } from "./api.js";
import { onKey } from "./keys.js";
import { Review } from "./review.js";

const byId = (id) => document.getElementById(id);
const { scan, next_awaiting: nextId } = JSON.parse(byId("result").textContent);
const { editor, grading } = byId("result").dataset;
const review = new Review(scan, Boolean(byId("sign")), grading !== undefined);
const { stored } = review;
const storedState = [...byId("state").childNodes];
let isLeaving = false;

function showValues() {
  const [lead, ...others] = (review.preview ?? stored).values;
  byId("headline").textContent = lead.text;
  byId("headline-label").textContent = lead.absent_reason ?? `${lead.measure_name} · ${lead.region_name}`;
  const { automatic } = stored;
  byId("automatic").hidden = lead.text === automatic.text || (automatic.value !== null && lead.region !== automatic.region);
  const unplaced = others.find((each) => each.region === "central-tooth" && each.value === null);
  byId("question").hidden = !unplaced;
  if (unplaced) byId("question").textContent = `This value is of the whole photo. ${unplaced.region_name} has none until a clinician places it on a tooth.`;
  byId("values").tBodies[0].replaceChildren(
    ...rows(lead.measure_name, others.filter((each) => each.measure === lead.measure), "region_name"),
    ...rows("Other values", others.filter((each) => each.measure !== lead.measure), "measure_name"),
  );
  const caveats = (review.isChanged && review.preview?.view.caveats) || stored.caveats;
  byId("caveats").replaceChildren(...caveats.map((each) => element("li", {}, each)));
  if (!review.mayEdit) return;
  const { tooth, surface } = review.corrections;
  const named = [tooth && `${tooth.numbering} ${tooth.number}`, surface].filter(Boolean).join(", ");
  document.querySelector("[data-open=name-tooth]")?.replaceChildren(named ? `Tooth: ${named}` : "Name the tooth");
  byId("state").replaceChildren(...(review.isChanged ? [element("span", { className: "tag warn" }, "Not saved")] : storedState));
  byId("sign").disabled = stored.signatures.length > 0 && !review.isChanged;
  if (byId("save")) byId("save").disabled = !review.isChanged;
}

function rows(heading, values, nameKey) {
  const row = (value) => element("tr", { title: value.absent_reason ?? "" },
    element("td", {}, value[nameKey]),
    element("td", { className: value.value === null ? "number quiet" : "number" }, value.text));
  return values.length ? [element("tr", {}, element("th", { colSpan: 2 }, heading)), ...values.map(row)] : [];
}

function remark(sentence) {
  Object.assign(byId("remark"), { textContent: sentence, hidden: false });
}

function leave(url, done) {
  notifyOnNextPage(`${scan.row.title}: ${done}`);
  isLeaving = true;
  location.assign(url);
}

function addHistoryButtons() {
  const buttons = [["Undo", "ctrl+z", "undo", "canUndo"], ["Redo", "ctrl+shift+z", "redo", "canRedo"]];
  for (const [label, key, action, can] of buttons) {
    const button = element("button", { disabled: !review[can], onclick: () => review[action]().catch((error) => notify(error.message)) }, label);
    review.addEventListener("change", () => (button.disabled = !review[can]));
    onKey(key, () => button.click(), label);
    byId("tools").append(button);
  }
}

function offerDecisions() {
  const onward = nextId && !stored.signatures.length ? `/results/${nextId}` : `/visits/${scan.row.patient.visit_id}`;
  for (const [button, sign, then] of [[byId("sign"), true, onward], [byId("save"), false, location.pathname]]) {
    button?.addEventListener("click", () => attempt(button, async () => {
      if (review.isUntouchedByHand && !confirm(`You have flipped and brushed nothing. Is ${byId("headline").textContent} your own grade?`)) return;
      await review.save(sign);
      leave(then, sign ? "signed." : "saved, and not yet signed.");
    }));
  }
  onSubmit(byId("reject").querySelector("form"), async ({ reason }) => {
    await call("POST", `${review.url}/rejection`, { revision: scan.revision, reason });
    leave(onward, "rejected.");
  });
  const naming = byId("name-tooth").querySelector("form");
  naming.number.value = review.corrections.tooth?.number ?? "";
  naming.number.placeholder = stored.tooth?.number ?? "";
  naming.surface.value = review.corrections.surface ?? "";
  onSubmit(naming, async ({ number, numbering, surface }) => {
    await review.correct((now) => ({ ...now, tooth: number ? { numbering, number } : null, surface: surface || null }));
    byId("name-tooth").close();
  });
  addEventListener("beforeunload", (event) => review.hasWorkToLose && !isLeaving && event.preventDefault());
}

async function mountEditor() {
  const storedPicture = byId("stage").firstElementChild;
  try {
    const [{ mount }] = await Promise.all([import(`./${editor}/editor.js`), review.open()]);
    await mount(review, byId("stage"), byId("tools"));
    storedPicture.remove();
    if (review.mayEdit) addHistoryButtons();
    byId("stage").dataset.ready = "";
  } catch (error) {
    byId("stage").replaceChildren(storedPicture);
    if (review.isChanged || (!scan.may_be_graded && error.message !== stored.values[0].absent_reason)) remark(`It cannot be corrected here. ${error.message}`);
  }
}

showValues();
review.addEventListener("change", showValues);
review.addEventListener("waiting", (event) => (byId("lead").ariaBusy = event.detail));
if (review.mayEdit) offerDecisions();
if (editor) await mountEditor();
