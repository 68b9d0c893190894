// A download leaves the page as it is, so an earlier problem would stay on it.

document.querySelector("main form").addEventListener("submit", () => document.querySelector(".problem")?.remove());
