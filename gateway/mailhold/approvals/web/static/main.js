// Every form and link works without this script. It adds the live feed and the keys.

import { select, tidy } from "./cards.js";
import { closeEditor, openEditor, previewSoon } from "./editor.js";
import { submit } from "./forms.js";
import { onKey } from "./keys.js";
import { goLive } from "./live.js";
import { holdsTyping, remember } from "./merge.js";
import { guardedButtons, settle } from "./steady.js";
import { watchWhatIsSeen } from "./together.js";

const DOUBLE_CLICK_MS = 5000;
let lastPlainSubmit = -Infinity;

remember(document);
document.documentElement.classList.add("scripted");
tidy(false);
guardedButtons().forEach(settle);
watchWhatIsSeen();
goLive();

addEventListener("keydown", onKey);
for (const type of ["focusin", "pointerdown"]) {
  document.addEventListener(type, ({ target }) => select(target.closest(".card")));
}

addEventListener("submit", (event) => {
  if ("plain" in event.target.dataset) {
    // A second click would make the browser drop the first answer, and the new cookie in it.
    if (event.timeStamp - lastPlainSubmit < DOUBLE_CLICK_MS) event.preventDefault();
    else lastPlainSubmit = event.timeStamp;
    return;
  }
  event.preventDefault();
  submit(event.target);
});

addEventListener("click", (event) => {
  for (const menu of document.querySelectorAll(".more[open]")) {
    if (!menu.querySelector("summary").contains(event.target)) menu.open = false;
  }
  const link = event.target.closest("a[data-key=e], a[data-cancel]");
  if (link) {
    event.preventDefault();
    if (link.dataset.key) openEditor(link.closest(".card"), link.href);
    else closeEditor(link.closest(".editor"));
  }
  const details = event.target.closest(".prompt > summary, .answer > summary")?.parentElement;
  if (details) {
    event.preventDefault();
    details.open = !details.open;
    details.querySelector(".prompt input:not([type=hidden]), textarea").focus();
  }
});

addEventListener("input", ({ target }) => {
  if (target.form?.matches(".editor")) previewSoon(target.form);
});

addEventListener("beforeunload", (event) => {
  if ([...document.querySelectorAll(".editor")].some(holdsTyping)) event.preventDefault();
});
