// Selecting drafts to approve together. One can be selected once all of it has been on the screen.

import { settle } from "./steady.js";

const LOOK_MS = 250;
// A strip of a mail counts as seen once it has stayed in view for this many looks in a row.
const LOOKS = 3;
const STRIP_PIXELS = 40;

const form = document.getElementById("together");
const boxes = () => [...document.querySelectorAll(".pick input")];
// Only these are taken by "Select all seen". One that arrives later needs a tick of its own.
const cameWithPage = new Set(boxes().map((box) => box.value));
// For each box, how long each strip of its mail has been in view. A new round brings a new box.
const strips = new WeakMap();

const letterOf = (box) => box.closest(".card").querySelector(".letter");
const isSeen = (box) => strips.get(box)?.every((looks) => looks >= LOOKS);
const sweepable = () =>
  boxes().filter((box) => !box.disabled && !box.checked && cameWithPage.has(box.value));

function look() {
  const from = Math.max(0, document.querySelector(".top").getBoundingClientRect().bottom);
  const to = form.offsetHeight ? form.getBoundingClientRect().top : innerHeight;
  for (const box of boxes()) {
    const { top, height } = letterOf(box).getBoundingClientRect();
    if (!height) continue;
    const before = strips.get(box) ?? Array(Math.ceil(height / STRIP_PIXELS)).fill(0);
    const size = height / before.length;
    const shows = (n) => !document.hidden && top + n * size >= from && top + (n + 1) * size <= to;
    strips.set(box, before.map((looks, n) => (looks >= LOOKS || shows(n) ? looks + 1 : 0)));
  }
  syncSelection();
}

export function syncSelection() {
  if (!form) return;
  for (const box of boxes()) {
    // Under an open editor the mail is hidden, and approving it would send the old text.
    box.disabled = !isSeen(box) || !letterOf(box).offsetHeight;
    if (box.disabled) box.checked = false;
  }
  const chosen = new FormData(form).getAll("draft");
  if (form.dataset.chosen !== chosen.join()) {
    form.dataset.chosen = chosen.join();
    form.querySelector("[data-count]").textContent = chosen.length;
    settle(form.querySelector("[data-guard]"));
  }
  form.elements.seen.disabled = !sweepable().length || chosen.length >= form.dataset.most;
}

function selectSeen() {
  const room = form.dataset.most - boxes().filter((box) => box.checked).length;
  for (const box of sweepable().slice(0, room)) box.checked = true;
  syncSelection();
}

export function showResults(summary, results) {
  const panel = document.getElementById("results");
  const rows = results.map(({ draft_id, subject, is_approved, outcome }) => {
    const row = panel.querySelector("template").content.firstElementChild.cloneNode(true);
    row.classList.toggle("left", !is_approved);
    Object.assign(row.querySelector("a"), { textContent: subject, hash: `d${draft_id}` });
    row.querySelector("span").textContent = outcome;
    return row;
  });
  panel.querySelector("h2").textContent = summary;
  panel.querySelector("ul").replaceChildren(...rows);
  panel.showPopover();
}

export function watchWhatIsSeen() {
  if (!form) return;
  form.elements.seen.onclick = selectSeen;
  document.addEventListener("change", syncSelection);
  look();
  setInterval(look, LOOK_MS);
}
