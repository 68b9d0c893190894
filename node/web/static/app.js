// What markup can ask for with data attributes, on any page.

import { attempt, call, notifyOnNextPage, onSubmit, showWaitingNotice } from "./api.js";
import { onKey } from "./keys.js";

const REFRESH_MS = 2000;
const MOST_REFRESHES = 30; // more would keep an unattended login alive

const all = (selector) => [...document.querySelectorAll(selector)];

async function send({ method = "POST", url, then }, body) {
  const answer = await call(method, url, body);
  if (answer?.notice) notifyOnNextPage(answer.notice);
  if (then) location.assign(then);
  else location.reload();
}

for (const button of all("button[data-url]")) {
  const { confirm: question, body } = button.dataset;
  button.onclick = () => attempt(button, () => (!question || confirm(question)) && send(button.dataset, body && JSON.parse(body)));
}
for (const form of all("form[data-url]")) onSubmit(form, (fields) => send(form.dataset, fields));
for (const select of all("[data-submit]")) select.onchange = () => select.form.requestSubmit();
for (const button of all("[data-open]")) button.onclick = () => document.getElementById(button.dataset.open).showModal();
for (const button of all("[data-close]")) button.onclick = () => button.closest("dialog").close();

for (const control of all("[data-key]")) {
  const act = (event) => event.repeat || (control.matches("input") ? control.focus() : control.click());
  onKey(control.dataset.key, act, control.textContent);
}

showWaitingNotice();

const items = all("[data-item]");
for (const [key, step] of items.length ? [["j", 1], ["k", -1]] : []) {
  onKey(key, () => items[Math.max(0, items.indexOf(document.activeElement) + step)]?.focus());
}

if (document.querySelector("[data-refresh]")) {
  const count = history.state?.refreshes ?? 0;
  history.replaceState({ refreshes: count + 1 }, "");
  if (count < MOST_REFRESHES) setTimeout(() => document.querySelector("dialog[open]") || location.reload(), REFRESH_MS);
}

// The back button must not bring up a page as it was before a signature, or before a logout.
addEventListener("pageshow", (event) => event.persisted && location.reload());
