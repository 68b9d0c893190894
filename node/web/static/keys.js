// Keyboard shortcuts. They rest while someone types, or a dialog is open.

const actions = new Map();

/** `key` is in lower case, as "p", "arrowleft" or "ctrl+z". With a `label`, the page's key list shows it. */
export function onKey(key, action, label) {
  actions.set(key, action);
  const list = document.getElementById("keys");
  if (!label || !list) return;
  const [term, meaning] = ["dt", "dd"].map((tag) => list.appendChild(document.createElement(tag)));
  term.textContent = key.replace("arrow", "").replace(/\b\w/g, (letter) => letter.toUpperCase());
  meaning.textContent = label;
}

addEventListener("keydown", (event) => {
  const isTyping = event.target.matches?.("input:not([type=range], [type=checkbox]), select, textarea");
  if (isTyping || event.altKey || document.querySelector("dialog[open]")) return;
  const control = event.ctrlKey || event.metaKey;
  const action = actions.get(`${control ? "ctrl+" : ""}${control && event.shiftKey ? "shift+" : ""}${event.key.toLowerCase()}`);
  if (!action) return;
  event.preventDefault();
  action(event);
});
