// A press counts only on a button that has been in its place long enough to be seen there.

// Longer than a double click.
const SETTLE_MS = 600;
const timers = new WeakMap();

export function settle(button) {
  button.setAttribute("aria-disabled", "true");
  clearTimeout(timers.get(button));
  timers.set(button, setTimeout(() => button.removeAttribute("aria-disabled"), SETTLE_MS));
}

export const isSettling = (button) => button.hasAttribute("aria-disabled");

export const guardedButtons = () => [...document.querySelectorAll("[data-guard]")];

export function isInView(element) {
  const { top, bottom, height } = element.getBoundingClientRect();
  const header = document.querySelector(".top").getBoundingClientRect().bottom;
  return height > 0 && bottom > Math.max(0, header) && top < innerHeight;
}

// Runs `change`, and keeps the card that the person is at in the same place on the screen.
export function steadily(change) {
  const places = new Map(guardedButtons().map((button) => [button.id, placeOf(button)]));
  const anchor = [".card:hover", ".card:focus-within", ".card.selected", ".card:not(.folded)"]
    .flatMap((selector) => [...document.querySelectorAll(selector)])
    .find(isInView);
  const top = anchor?.getBoundingClientRect().top;
  const afterwards = change();
  if (anchor?.isConnected) scrollBy(0, anchor.getBoundingClientRect().top - top);
  afterwards?.();
  for (const button of guardedButtons()) {
    if (!isSame(places.get(button.id), placeOf(button))) settle(button);
  }
}

function placeOf(button) {
  const { top, right } = button.getBoundingClientRect();
  return { top, right, target: button.form.action, round: button.form.elements.round?.value };
}

function isSame(before, now) {
  if (!before || before.target !== now.target || before.round !== now.round) return false;
  return Math.abs(before.top - now.top) + Math.abs(before.right - now.right) < 3;
}

// A press that comes too soon starts the wait again, so that no run of them gets through.
addEventListener(
  "click",
  (event) => {
    const button = event.target.closest("[data-guard]");
    if (button && (isSettling(button) || event.detail > 1)) {
      event.preventDefault();
      settle(button);
    }
  },
  { capture: true },
);
