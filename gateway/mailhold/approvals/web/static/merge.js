// Brings the page in line with a fresh copy of itself, touching as little as it can.

import { isSettling, settle } from "./steady.js";

// Each part's HTML as the server sent it.
const sources = new WeakMap();

export function remember(root) {
  for (const part of root.querySelectorAll("[data-part]")) sources.set(part, part.innerHTML);
}

// A confirmation is not worth keeping: it must not outlive the round that it was typed for.
export function holdsTyping(element) {
  return [...element.querySelectorAll("input:not([type=hidden], [name=confirmation]), textarea")].some(
    (field) => field.value !== field.defaultValue && field.type !== "checkbox",
  );
}

export function merge(fresh) {
  remember(fresh);
  document.title = fresh.title;
  for (const list of fresh.querySelectorAll("[data-list]")) {
    for (const child of [...list.children]) {
      const mine = document.getElementById(child.id);
      if (mine) Object.assign(mine.dataset, child.dataset);
      else document.getElementById(list.id)?.append(child);
    }
  }
  for (const part of fresh.querySelectorAll("[data-part]")) {
    const mine = document.getElementById(part.id);
    if (!mine || sources.get(mine) === sources.get(part)) continue;
    // With no version, the card is sent again, so the part catches up once the typing is gone.
    if (holdsTyping(mine)) mine.closest(".card").dataset.version = "";
    else redraw(mine, part);
  }
}

function redraw(mine, part) {
  const focused = mine.contains(document.activeElement) ? document.activeElement : null;
  const twin = (element) => element.id && part.querySelector(`#${CSS.escape(element.id)}`);
  for (const details of mine.querySelectorAll("details")) {
    if (twin(details)) twin(details).open = details.open;
  }
  for (const button of mine.querySelectorAll("[data-guard]")) {
    if (isSettling(button) && twin(button)) settle(twin(button));
  }
  // Focus never passes to another button, where a second key press would act on it.
  const heir = focused && (twin(focused) || mine.closest(".card"));
  sources.set(mine, sources.get(part));
  mine.replaceChildren(...part.childNodes);
  heir?.focus({ preventScroll: true });
}
