// Calls to the node, and what a person sees of them.

const NOTICE_MS = 7000;
let noticeTimer;

/** Gives the answer's JSON, if it has any. A failure is thrown with the node's own sentence. */
export async function call(method, url, body) {
  const headers = { "X-CSRF-Token": document.querySelector("meta[name=csrf-token]").content };
  if (body && !(body instanceof FormData)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  const response = await fetch(url, { method, headers, body }).catch(() => {
    throw new Error("The node cannot be reached. Check the network, and try again.");
  });
  if (response.status === 401) location.assign(`/login?next=${location.pathname}`);
  const answer = await response.json().catch(() => null);
  if (!response.ok) throw new Error(answer?.detail ?? `The node answered ${response.status}.`);
  return answer;
}

export function notify(sentence) {
  const notice = document.getElementById("notice");
  notice.textContent = sentence;
  notice.hidden = false;
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => (notice.hidden = true), NOTICE_MS);
}

export function notifyOnNextPage(sentence) {
  sessionStorage.setItem("notice", sentence);
}

export function showWaitingNotice() {
  if (sessionStorage.getItem("notice")) notify(sessionStorage.getItem("notice"));
  sessionStorage.removeItem("notice");
}

/** Runs an action once at a time for a button or a form, and shows its failure there. */
export async function attempt(control, action) {
  if (control.ariaBusy === "true") return;
  const problem = control.querySelector(".problem");
  control.ariaBusy = "true";
  if (problem) problem.hidden = true;
  try {
    await action();
  } catch (error) {
    if (problem) Object.assign(problem, { textContent: error.message, hidden: false });
    else notify(error.message);
  } finally {
    control.ariaBusy = "false";
  }
}

export function onSubmit(form, action) {
  form?.addEventListener("submit", (event) => {
    event.preventDefault();
    attempt(form, () => action(Object.fromEntries(new FormData(form))));
  });
}

/** Strings among the children become text, never markup. */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}
