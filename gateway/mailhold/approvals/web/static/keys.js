// Single keys. The selection moves only on j and k, never because a draft was decided.

import { closePrompt, goTo, isOpen, selected, step } from "./cards.js";
import { closeEditor } from "./editor.js";
import { toast } from "./forms.js";
import { holdsTyping } from "./merge.js";
import { isInView, isSettling, settle } from "./steady.js";

const switchedOn = document.getElementById("keys-on");
switchedOn.checked = localStorage.getItem("keys") !== "off";
switchedOn.onchange = () => localStorage.setItem("keys", switchedOn.checked ? "on" : "off");

// Held down, the key that opened a text field would go on to fill it.
let heldKey = null;

export function onKey(event) {
  const { key, target } = event;
  if (event.isComposing) return;
  const repeatsPress = key === "Enter" && !target.matches("textarea");
  if (event.repeat && (key === heldKey || repeatsPress)) return event.preventDefault();
  heldKey = null;
  if (key === "Escape") return cancel(event);
  if (target.matches("input:not([type=checkbox]), textarea")) {
    if (key === "Enter" && (event.ctrlKey || event.metaKey)) target.form.requestSubmit();
    return;
  }
  if (event.ctrlKey || event.metaKey || event.altKey || !switchedOn.checked) return;
  if (key === "j" || key === "k") (selected() ? step : stepInList)(key === "j" ? 1 : -1);
  else if (event.repeat) return;
  else if (key === "/") goToSearch();
  else if (key === "?") document.getElementById("keys").togglePopover();
  else if (["a", "c", "e", "r", "u", "x"].includes(key)) press((heldKey = key));
  else return;
  event.preventDefault();
}

function stepInList(direction) {
  const rows = [...document.querySelectorAll("[data-step]")];
  const now = rows.indexOf(document.activeElement);
  const next = now < 0 ? (document.querySelector(".chosen > summary") ?? rows[0]) : rows[now + direction];
  next?.focus();
}

function goToSearch() {
  const field = document.getElementById("query");
  if (!field) return document.getElementById("tab-search").click();
  heldKey = "/";
  field.focus();
  field.select();
}

function press(key) {
  const card = selected();
  if (!card || document.querySelector(":popover-open")) return;
  const button = card.querySelector(`[data-key="${key}"]`);
  if (!button?.offsetParent) {
    if (!isOpen(card) && key !== "u") toast("That draft is decided. Press j for the next one.");
    else if (key === "x") toast("That draft cannot be approved together with others.");
  } else if (!isInView(card)) goTo(card);
  else if (button.disabled) toast("A draft can be selected once all of it has been on the screen.");
  else if (key === "a" && button.form) approve(button);
  else if (key === "u") button.form.requestSubmit();
  else button.click();
}

function approve(button) {
  if (!isInView(button)) {
    button.scrollIntoView({ block: "end" });
    settle(button);
    toast("This is the end of the draft. Press a again to approve it.");
  } else if (isSettling(button)) {
    settle(button);
    toast("That draft has only just come up. Look at it, then press a.");
  } else {
    button.form.requestSubmit();
  }
}

function cancel(event) {
  const { target } = event;
  if (target.id === "query") {
    // The browser would also empty the field.
    event.preventDefault();
    target.blur();
  }
  target.closest(".more[open]")?.querySelector("summary").focus();
  document.querySelector(".more[open]")?.removeAttribute("open");
  const editor = target.closest(".editor");
  const prompt = target.closest(".prompt");
  if (editor && !holdsTyping(editor)) closeEditor(editor);
  if (prompt) closePrompt(prompt);
}
