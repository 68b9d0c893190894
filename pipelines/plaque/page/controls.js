// Buttons that have a key.

import { element } from "../api.js";
import { onKey } from "../keys.js";

export function keyedButton(text, key, action, name = text) {
  const button = element("button", { onclick: action, ariaLabel: name, title: `${name} (${key.toUpperCase()})` }, text);
  onKey(key, () => button.click(), name);
  return button;
}

export function toggleButton(text, key, isOn, onToggle = () => {}) {
  const button = keyedButton(text, key, () => {
    button.ariaPressed = String(!isPressed(button));
    onToggle(isPressed(button));
  });
  button.ariaPressed = String(isOn);
  return button;
}

export function isPressed(button) {
  return button.ariaPressed === "true";
}

export function group(name, ...buttons) {
  return element("div", { className: "joined", role: "group", ariaLabel: name }, ...buttons);
}
