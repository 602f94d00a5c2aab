// Sends forms without leaving the page. A refusal leaves all that was typed where it is.

import { closePrompt, goTo, isInFeed, isOpen } from "./cards.js";
import { followNextDraft, refresh } from "./live.js";
import { showResults, syncSelection } from "./together.js";

const UNANSWERED = "mailhold did not answer, so this may or may not have been done.";
const sending = new WeakSet();
let toastTimer = null;

export function toast(message) {
  const box = document.getElementById("toast");
  box.textContent = message;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (box.textContent = ""), 4000 + 50 * message.length);
}

export async function post(url, body) {
  return fetch(url, { method: "POST", body, headers: { Accept: "application/json" } });
}

export async function submit(form) {
  if (sending.has(form)) return;
  sending.add(form);
  form.setAttribute("aria-busy", "true");
  if ("writesIn" in form.dataset) followNextDraft();
  // Found now, since a live update can replace the form before its answer comes.
  const card = form.closest(".card");
  syncSelection();
  try {
    const { ok, ...answer } = await send(form);
    await (ok ? accepted(form, card, answer) : refused(form, card, answer.message));
  } finally {
    sending.delete(form);
    form.removeAttribute("aria-busy");
  }
}

async function send(form) {
  const body = new FormData(form);
  const size = body.getAll("files").reduce((sum, file) => sum + file.size, 0);
  if (size > Number(form.dataset.mostBytes)) {
    return { ok: false, message: "The new attachments are over limits.max_outgoing_bytes." };
  }
  try {
    const response = await post(form.action, body);
    return { ok: response.ok, ...(await response.json()) };
  } catch {
    return { ok: false, message: UNANSWERED };
  }
}

async function accepted(form, card, { message, successor, results }) {
  card?.querySelector(".refusal").replaceChildren();
  if (form.closest(".prompt")) closePrompt(form.closest(".prompt"));
  if (successor && !isInFeed(card)) {
    form.remove();
    return location.assign(new URL(`../${successor}`, form.action));
  }
  if (successor) form.remove();
  else form.reset();
  if ("writesIn" in form.dataset) {
    for (const field of form.querySelectorAll("input:not([type=hidden]), textarea")) {
      field.defaultValue = "";
    }
    form.closest("details").open = false;
    form.closest("details").querySelector("summary").focus({ preventScroll: true });
  }
  if (results?.some((result) => !result.is_approved)) showResults(message, results);
  else if (message) toast(message);
  await refresh({ decided: card, successor, mayFold: Boolean(card || results) });
  if (card) announce(successor ? "Saved as a new draft." : card.querySelector(".outcome").innerText);
}

async function refused(form, card, message) {
  await refresh();
  const beside = form.isConnected && form.querySelector(".error");
  if (beside) beside.textContent = message;
  else if (card && isOpen(card) && !form.isConnected) {
    // The draft has changed under the button. The reason stays up, next to its warnings.
    card.querySelector(".refusal").textContent = message;
    goTo(card);
  } else toast(message);
  // A form that was kept for its typing names an old round. The person has now been told so.
  if (card && form.matches(".editor, .prompt:not(.approve) form")) {
    form.elements.round.value = card.dataset.round;
  }
}

function announce(message) {
  document.getElementById("announcer").textContent = message;
}
