// Keys, labels saved in place, and pages that keep themselves current. Every page also works without this.

const REFRESH_MILLISECONDS = 2000;
const parser = new DOMParser();
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

// Lets a save finish before the keys pressed after it take effect.
let saving = Promise.resolve();

async function mainOf(response) {
  return parser.parseFromString(await response.text(), "text/html").querySelector("main");
}

function currentLabel() {
  return document.activeElement.closest("form.label") ?? document.querySelector("form.label");
}

function moveFocus(step) {
  const stops = all("[data-stop]");
  const next = stops.indexOf(document.activeElement) + step;
  stops[Math.max(0, Math.min(next, stops.length - 1))]?.focus();
}

function press(key) {
  const selector = `[data-key="${CSS.escape(key)}"]`;
  const control = currentLabel()?.querySelector(selector) ?? document.querySelector(`${selector}:not(.label *)`);
  if (control?.matches("a, button")) control.click();
  else if (control) control.focus();
  else if (key === "j" || key === "k") moveFocus(key === "j" ? 1 : -1);
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (event.target.matches("input, select, audio")) {
    const label = event.target.closest("form.label");
    if (event.key === "Escape") label ? label.focus() : event.target.blur();
    // Enter saves the note of a label that exists. Otherwise the note waits for the label's key.
    if (event.key === "Enter" && label?.querySelector(".again").disabled) label.focus();
  } else if (/^[a-z0-9/[\]]$/.test(event.key)) {
    event.preventDefault();
    saving.then(() => press(event.key));
  }
});

async function save(form, answer) {
  const body = new URLSearchParams(new FormData(form, answer));
  const response = await fetch(form.action, { method: "POST", body });
  const main = await mainOf(response);
  if (!response.ok) throw new Error(main.querySelector("p").textContent);
  const saved = main.querySelector(`#${form.id}`);
  form.replaceWith(saved);
  saved.focus({ preventScroll: true });
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!form.matches("form.label")) return;
  event.preventDefault();
  saving = save(form, event.submitter).catch((error) => {
    form.querySelector("output").textContent = `Not saved: ${error.message}`;
  });
});

document.addEventListener("change", (event) => {
  if (event.target.matches(".filters select")) event.target.form.requestSubmit();
});

function isBusy() {
  return document.hidden || !getSelection().isCollapsed || document.querySelector("main :focus, main :checked:not(option)");
}

async function refresh() {
  const main = document.querySelector("main");
  if (!main.querySelector("[data-live]")) return;
  try {
    const response = isBusy() ? null : await fetch(location.href);
    const fresh = response?.ok && (await mainOf(response));
    if (fresh && !isBusy() && !fresh.isEqualNode(main)) main.replaceWith(fresh);
  } catch {
    // The server is away; it may be back by the next try.
  }
  setTimeout(refresh, REFRESH_MILLISECONDS);
}

setTimeout(refresh, REFRESH_MILLISECONDS);
