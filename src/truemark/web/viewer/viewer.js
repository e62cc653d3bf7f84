// Keys, labels saved in place, and pages that keep themselves current. Every page also works without this.

const REFRESH_MILLISECONDS = 2000;

// Labels are saved in turn. This settles when the last one is, to whether that went well.
let saved = Promise.resolve(true);

async function mainOf(response) {
  return new DOMParser().parseFromString(await response.text(), "text/html").querySelector("main");
}

function moveFocus(step) {
  const stops = [...document.querySelectorAll("[data-stop]")];
  const next = stops.indexOf(document.activeElement) + step;
  stops[Math.max(0, Math.min(next, stops.length - 1))]?.focus();
}

// A label that was not saved holds the reader back once, so that the message is seen.
async function follow(link) {
  if (await saved) link.click();
  else saved = Promise.resolve(true);
}

function press(key) {
  const selector = `[data-key="${CSS.escape(key)}"]`;
  const label = document.activeElement.closest(".label") ?? document.querySelector(".label");
  const control = label?.querySelector(selector) ?? document.querySelector(`${selector}:not(.label *)`);
  if (control?.matches("a")) follow(control);
  else if (control?.matches("button")) control.click();
  else if (control) control.focus();
  else if (key === "j" || key === "k") moveFocus(key === "j" ? 1 : -1);
}

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (target.matches(".label input") && (key === "Enter" || key === "Escape")) {
    event.preventDefault();
    target.form.focus();
  } else if (target.matches("input, select")) {
    if (key === "Escape") target.blur();
  } else if (/^[a-z0-9/[\]]$/.test(key)) {
    event.preventDefault();
    press(key);
  }
});

async function save(form, body) {
  const output = form.querySelector("output");
  try {
    const response = await fetch(form.action, { method: "POST", body });
    const main = await mainOf(response);
    if (!response.ok) throw new Error(main.querySelector("p").textContent);
    form.querySelector("header").replaceWith(main.querySelector(`#${form.id} header`));
    for (const button of form.querySelectorAll("[aria-pressed]")) {
      button.ariaPressed = button.value === body.get("answer");
    }
    output.textContent = "";
    return true;
  } catch (error) {
    output.textContent = `Not saved: ${error.message}`;
    return false;
  }
}

document.addEventListener("submit", (event) => {
  const { target: form, submitter } = event;
  if (!form.matches(".label")) return;
  event.preventDefault();
  const body = new URLSearchParams(new FormData(form, submitter));
  Object.assign(form.querySelector(".again"), { value: submitter.value, disabled: false });
  saved = saved.then(() => save(form, body));
});

document.addEventListener("change", ({ target }) => {
  if (target.matches(".filters select")) target.form.requestSubmit();
  // This saves a note with its label. While there is no label the button is disabled, and the note waits.
  if (target.matches(".label input")) target.form.querySelector(".again").click();
});

function isBusy() {
  const inUse = document.querySelector("main :focus, main input:checked");
  return document.hidden || !getSelection().isCollapsed || inUse;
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

// A long context opens at the evidence for a doubtful claim.
for (const box of document.querySelectorAll(".marked-context .long")) {
  const evidence = [".bad", ".warn", "mark"].map((kind) => box.querySelector(kind)).find(Boolean);
  if (evidence) box.scrollTop = evidence.offsetTop - box.clientHeight / 3;
}

setTimeout(refresh, REFRESH_MILLISECONDS);
