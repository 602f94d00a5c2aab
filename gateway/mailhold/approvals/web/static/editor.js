// The editor inside a card, with its diff.

import { goTo } from "./cards.js";
import { post, toast } from "./forms.js";
import { parse, refresh } from "./live.js";
import { steadily } from "./steady.js";

const PAUSE_MS = 200;
const previews = new WeakMap();

export async function openEditor(card, url) {
  const html = await fetch(url).then((response) => response.text(), () => "");
  const form = parse(html).querySelector(".editor");
  if (!form) {
    toast("That draft cannot be edited now.");
    return refresh();
  }
  if (card.querySelector(".editor")) return;
  steadily(() => card.querySelector(".reply").append(form));
  form.elements.body.focus();
}

export function closeEditor(form) {
  const card = form.closest(".card");
  steadily(() => {
    form.remove();
    return () => goTo(card);
  });
}

export function previewSoon(form) {
  clearTimeout(previews.get(form));
  const timer = setTimeout(async () => {
    const response = await post(form.dataset.diff, withoutFileContents(form)).catch(() => null);
    const changes = response?.ok && parse(await response.text()).body.children;
    if (changes && previews.get(form) === timer) {
      steadily(() => form.querySelector(".preview").replaceChildren(...changes));
    }
  }, PAUSE_MS);
  previews.set(form, timer);
}

function withoutFileContents(form) {
  const body = new FormData(form);
  const files = body.getAll("files");
  body.delete("files");
  for (const file of files) body.append("files", new File([], file.name));
  return body;
}
