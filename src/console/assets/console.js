// Keeps the page live, and sends its forms to the JSON API.
//
// A form with data-api="METHOD" is sent as JSON. It, or its button, may also have data-confirm (a question to ask
// first), data-done (what to say after), data-link and data-link-text (what to link to then), data-clear, and data-then
// (where to go). In an address, {name} stands for a field of the form or of the answer.
// A refusal is shown in the form's <output>.

import { morph } from "./morph.js";

const PATIENCE_MS = 15_000;
const SAID_MS = 5000;
const LINK_MS = 30_000;
/** A click this soon after the last, and this near to it, is the second half of a double click. */
const DOUBLE_CLICK = { ms: 500, mousePixels: 4, fingerPixels: 32 };

let timer = 0;
let saidTimer = 0;
/** Counts the fetches of this page, so that a slow one cannot undo a later one. */
let fetches = 0;
let lastText = "";
let isLeaving = false;

/** @param {string} id */
const element = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

function schedule() {
  window.clearTimeout(timer);
  const seconds = Number(document.body.dataset.pace);
  if (seconds > 0 && !document.hidden) timer = window.setTimeout(refresh, seconds * 1000);
}

async function refresh() {
  const mine = ++fetches;
  try {
    const response = await fetch(location.href, { signal: AbortSignal.timeout(PATIENCE_MS) });
    const text = await response.text();
    if (mine !== fetches) return;
    if (response.status === 401) return signedOut();
    element("offline").hidden = response.ok;
    if (response.ok && text !== lastText) show(text);
  } catch {
    if (mine === fetches) element("offline").hidden = false;
  }
  schedule();
}

const hasUnsavedText = () => [...document.querySelectorAll("textarea")].some((box) => box.value !== box.defaultValue);

/** Leads to the sign-in page, unless that would throw away something typed. */
function signedOut() {
  if (!hasUnsavedText()) location.reload();
  element("offline").hidden = false;
  schedule();
}

/**
 * Lists the ids of what lies around an element, the nearest first.
 * @param {Element | null} start
 */
function surroundings(start) {
  const ids = [];
  for (let around = start?.closest("[id]"); around; around = around.parentElement?.closest("[id]")) {
    const neighbours = around.matches("li") ? [around.nextElementSibling, around.previousElementSibling] : [];
    ids.push(...[around, ...neighbours].map((near) => near?.getAttribute("id") ?? ""));
  }
  return ids;
}

/** @param {string} text */
function show(text) {
  const [fresh, focused] = [new DOMParser().parseFromString(text, "text/html"), document.activeElement];
  const near = surroundings(focused);
  lastText = text;
  document.title = fresh.title;
  morph(document.body, fresh.body);
  if (!(focused instanceof HTMLElement) || focused === document.activeElement) return;
  // It has moved, or its card is now in another column, or it is gone. A button never inherits the focus.
  const heirs = near.map((id) => document.getElementById(id)).map((it) => (it?.matches("[tabindex]") ? it : it?.querySelector("a")));
  (focused.isConnected ? focused : heirs.find(Boolean))?.focus({ preventScroll: true });
}

/**
 * @param {string} text
 * @param {HTMLAnchorElement} [link]
 */
function say(text, link) {
  element("said").replaceChildren(text, link ?? "");
  window.clearTimeout(saidTimer);
  saidTimer = window.setTimeout(() => element("said").replaceChildren(), link ? LINK_MS : SAID_MS);
}

/**
 * Shows what somebody else has saved meanwhile. The next save replaces that text, which its reader has now seen.
 * @param {string} address
 */
async function showConflict(address) {
  const { content = "", version = 0 } = await (await fetch(address)).json();
  element("conflict").querySelector("pre")?.replaceChildren(content);
  element("conflict").hidden = false;
  element("conflict").scrollIntoView({ block: "nearest" });
  element("version").setAttribute("value", version);
}

/**
 * @param {string} address
 * @param {Record<string, unknown>} values
 */
const fill = (address, values) => address.replace(/\{(\w+)\}/g, (_, name) => encodeURIComponent(String(values[name])));

/**
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} button
 */
async function act(form, button) {
  /** @param {string} name */
  const option = (name) => button?.getAttribute(name) ?? form.getAttribute(name);
  const [question, done, then] = [option("data-confirm"), option("data-done"), option("data-then")];
  if (form.hasAttribute("data-busy") || (question && !confirm(question))) return;

  const fields = Object.fromEntries(new FormData(form, button));
  for (const field of form.querySelectorAll("input[data-optional]")) {
    if (field instanceof HTMLInputElement && !field.value.trim()) delete fields[field.name];
  }
  const output = /** @type {HTMLOutputElement} */ (form.querySelector("output"));
  output.textContent = "";
  form.toggleAttribute("data-busy", true);
  /** @param {string} reason */
  const refuse = (reason) => {
    output.textContent = reason;
    // The same change that caused the refusal may take the form away.
    refresh().then(() => output.isConnected || say(reason));
  };
  try {
    const address = fill(option("formaction") ?? option("action") ?? "", fields);
    const response = await fetch(address, {
      method: option("data-api") ?? "POST",
      headers: { "content-type": "application/json" },
      body: JSON.stringify(fields),
      signal: AbortSignal.timeout(PATIENCE_MS),
    });
    const answer = await response.json();
    if (response.status === 409 && "version" in fields) return await showConflict(address);
    if (!response.ok) return refuse(answer.message ?? response.statusText);
    if (answer.ignored) return refuse(`${option("data-ignored") ?? ""} ${answer.reason.replaceAll("_", " ")}`);
    if (then) {
      // The form stays busy, since the next page may be slow to come.
      isLeaving = true;
      return location.assign(fill(then, { ...fields, ...answer }));
    }
    const box = form.querySelector("textarea");
    if (box && box.value === fields[box.name]) {
      // What was sent is no longer a draft, so live updates may replace it again.
      if (!form.hasAttribute("data-clear")) box.defaultValue = box.value;
      form.reset();
    }
    if ("version" in fields) {
      element("version").setAttribute("value", answer.version);
      element("conflict").hidden = true;
    }
    const href = fill(option("data-link") ?? "", answer);
    const link = Object.assign(document.createElement("a"), { href, text: option("data-link-text") ?? "" });
    if (done) say(done, href && !href.endsWith("=null") ? link : undefined);
    await refresh();
  } catch {
    refuse(document.body.dataset.unreachable ?? "");
  } finally {
    form.toggleAttribute("data-busy", isLeaving);
  }
}

/**
 * Notes a click, and says whether it repeats the last one. The note outlasts the page, since the first click may
 * have led to another. A key that presses a button clicks at 0, 0.
 * @param {MouseEvent} event
 */
function isRepeat(event) {
  const { detail, screenX, screenY } = event;
  const isMouse = event instanceof PointerEvent && event.pointerType === "mouse";
  const [at = 0, x = 0, y = 0] = (sessionStorage.getItem("click") ?? "").split(" ").map(Number);
  sessionStorage.setItem("click", `${Date.now()} ${screenX} ${screenY}`);
  const isNear = Math.hypot(screenX - x, screenY - y) < (isMouse ? DOUBLE_CLICK.mousePixels : DOUBLE_CLICK.fingerPixels);
  return detail > 1 || (isNear && Math.abs(Date.now() - at) < DOUBLE_CLICK.ms);
}

// The second click of a double click reaches no control, whatever has come to lie under the pointer.
document.addEventListener(
  "click",
  (event) => {
    if (isRepeat(event) && event.target instanceof Element && event.target.closest("a, button, summary")) {
      event.preventDefault();
      event.stopPropagation();
    }
  },
  { capture: true },
);

// A click that follows typing is a new one.
document.addEventListener("input", () => sessionStorage.removeItem("click"));

// The browser may bring a page back as it was left.
window.addEventListener("pageshow", ({ persisted }) => {
  isLeaving = false;
  if (persisted) for (const form of document.forms) form.removeAttribute("data-busy");
});

window.addEventListener("beforeunload", (event) => {
  if (!isLeaving && hasUnsavedText()) event.preventDefault();
});

document.addEventListener("submit", (event) => {
  if (event.target instanceof HTMLFormElement && event.target.hasAttribute("data-api")) {
    event.preventDefault();
    act(event.target, event.submitter);
  }
});

document.addEventListener("click", ({ target }) => {
  if (!(target instanceof Element)) return;
  const choice = target.closest("button[data-cookie]");
  if (choice instanceof HTMLButtonElement) {
    document.cookie = `${choice.dataset.cookie}=${choice.value}; path=/ui; max-age=31536000; samesite=lax`;
    location.reload();
  } else if (!target.closest("#menu")) {
    element("menu").removeAttribute("open");
  }
});

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  const search = document.querySelector("input[type=search]");
  const isSending = key === "Enter" && (event.ctrlKey || event.metaKey);
  if (event.repeat && key === "Enter" && (isSending || !(target instanceof HTMLTextAreaElement))) {
    // A key that is held down acts once.
    event.preventDefault();
  } else if (key === "Escape" && element("menu").hasAttribute("open")) {
    element("menu").removeAttribute("open");
    element("menu").querySelector("summary")?.focus();
  } else if (isSending && target instanceof HTMLTextAreaElement) {
    target.form?.requestSubmit();
  } else if (key === "/" && search instanceof HTMLElement && !(target instanceof Element && target.closest("form"))) {
    event.preventDefault();
    search.focus();
  }
});

document.addEventListener("visibilitychange", () => {
  if (!document.hidden && document.body.dataset.pace) refresh();
});

schedule();
