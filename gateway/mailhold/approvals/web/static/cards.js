// Which card is selected, and when a decided one folds into a single line.

import { holdsTyping } from "./merge.js";
import { settle } from "./steady.js";

const MOST_RECEIPTS = 5;
export const MOST_CARDS = 150;

export const allCards = () => [...document.querySelectorAll(".card")];
export const selected = () => document.querySelector(".card.selected");
export const isOpen = (card) => ["held", "attention"].includes(card.dataset.stage);
export const isInFeed = (card) => card.parentElement.id === "feed";

export function select(card) {
  if (!card || card === selected()) return;
  selected()?.classList.remove("selected");
  card.classList.add("selected");
}

export function goTo(card) {
  select(card);
  card.focus({ preventScroll: true });
  const fits = card.offsetHeight < innerHeight - document.querySelector(".top").offsetHeight - 32;
  card.scrollIntoView({ block: fits ? "nearest" : "start" });
  card.querySelectorAll("[data-guard]").forEach(settle);
}

export function closePrompt(prompt) {
  prompt.querySelector("form").reset();
  prompt.open = false;
  prompt.closest(".card")?.focus({ preventScroll: true });
}

export function step(direction) {
  const cards = direction > 0 ? allCards() : allCards().reverse();
  const wanted = (card) => isOpen(card) || (direction < 0 && card.querySelector("[data-key]"));
  const ahead = cards.slice(cards.indexOf(selected()) + 1);
  const next = ahead.find(wanted) ?? (direction > 0 && cards.find(isOpen));
  if (next) goTo(next);
}

// A card that is decided elsewhere keeps its size, so that those below it stay where they are.
export function holdSizes() {
  const open = allCards().filter(isOpen);
  const heights = open.map((card) => card.getBoundingClientRect().height);
  return () =>
    open.forEach((card, index) => {
      if (!isOpen(card)) card.style.minHeight = `${heights[index]}px`;
    });
}

// Folding moves things, so it waits for the person's own decision, or until it can do no harm.
export function tidy(afterOwnDecision) {
  const cards = allCards().filter(isInFeed);
  const mayFold =
    afterOwnDecision || document.hidden || !cards.some(isOpen) || cards.length > MOST_CARDS;
  for (const card of cards) {
    const isInUse = holdsTyping(card) || card.querySelector(".editor");
    if (isOpen(card) || (mayFold && !isInUse)) {
      card.classList.toggle("folded", !isOpen(card));
      card.style.minHeight = "";
    }
  }
  if (mayFold) {
    const receipts = document.querySelectorAll(".card.folded[data-stage=done]:not(.selected)");
    [...receipts].slice(0, -MOST_RECEIPTS).forEach((card) => card.remove());
  }
  if (!selected()) select(allCards().find(isOpen) ?? allCards()[0]);
  document.querySelectorAll(".countdown[data-seconds]").forEach(countDown);
}

function countDown(element) {
  const end = Date.now() + element.dataset.seconds * 1000;
  delete element.dataset.seconds;
  const tick = () => {
    const left = Math.ceil((end - Date.now()) / 1000);
    element.textContent = left > 99 ? `${Math.ceil(left / 60)} min` : left > 0 ? `${left} s` : "";
    if (left > 0 && element.isConnected) setTimeout(tick, (end - Date.now()) % 1000 || 1000);
  };
  tick();
}
