// Keeps the page up to date.

import { MOST_CARDS, allCards, goTo, holdSizes, isOpen, selected, tidy } from "./cards.js";
import { merge } from "./merge.js";
import { steadily } from "./steady.js";
import { syncSelection } from "./together.js";

const { root, source } = document.getElementById("main").dataset;
const GAP_MS = 250;
const RETRY_MS = 3000;
const OFFLINE = "mailhold cannot be reached, so this page may be out of date. Trying again…";
const LOGGED_OUT = "You are logged out. Run “mailhold open” for a new link.";

let queue = Promise.resolve();
let isDue = false;
let isFollowing = false;

// Whoever writes in as the demo's customer is taken to the reply, unless they do something else.
export function followNextDraft() {
  isFollowing = true;
  for (const type of ["keydown", "pointerdown"]) {
    addEventListener(type, () => (isFollowing = false), { once: true, capture: true });
  }
}

export const parse = (html) => new DOMParser().parseFromString(html, "text/html");

// `decided` is the card that the person has just acted on, and `successor` the id of its edit.
// Refreshes run one at a time, so that an older answer never overwrites a newer one.
export function refresh({ decided, successor, mayFold = Boolean(decided) } = {}) {
  queue = queue.catch(reportError).then(async () => {
    const fresh = await fetchFresh(successor);
    if (!fresh) return;
    steadily(() => {
      const before = allCards();
      const keepSizes = holdSizes();
      merge(fresh);
      keepSizes();
      syncSelection();
      const edited = successor && document.getElementById(`d${successor}`);
      if (edited) decided.replaceWith(edited);
      tidy(mayFold);
      const arrived = isFollowing && allCards().find((card) => !before.includes(card));
      if (arrived) isFollowing = false;
      const next = edited || arrived || (decided && selected());
      return () => next && !document.activeElement.matches("input, textarea") && goTo(next);
    });
  });
  return queue;
}

async function fetchFresh(successor) {
  const url = new URL(source, location);
  const latest = allCards().reverse().sort((a, b) => isOpen(b) - isOpen(a)).slice(0, MOST_CARDS);
  const have = latest.map(({ dataset }) => `${dataset.draft}.${dataset.version}`);
  url.searchParams.set("have", [successor ?? "", ...have].join());
  try {
    const response = await fetch(url);
    const fresh = response.ok ? parse(await response.text()) : null;
    showTrouble(fresh ? "" : response.status === 401 ? LOGGED_OUT : OFFLINE);
    if (response.status >= 500) setTimeout(refreshSoon, RETRY_MS);
    return fresh;
  } catch {
    showTrouble(OFFLINE);
    return null;
  }
}

function showTrouble(message) {
  const banner = document.getElementById("offline");
  if (banner.textContent === message) return;
  steadily(() => {
    banner.textContent = message;
    banner.hidden = !message;
  });
}

async function refreshSoon() {
  if (isDue) return;
  isDue = true;
  await queue.catch(() => {});
  isDue = false;
  refresh();
  queue = queue.then(() => new Promise((done) => setTimeout(done, document.hidden ? 2000 : GAP_MS)));
}

// A browser allows six connections to a site, so one tab listens and tells the others.
const otherTabs = new BroadcastChannel(`mailhold${root}`);
let stream = null;
let retry = null;

function listen() {
  stopListening();
  stream = new EventSource(`${root}/changes`);
  stream.onmessage = stream.onerror = () => {
    otherTabs.postMessage("changed");
    refreshSoon();
    if (stream.readyState === EventSource.CLOSED) retry = setTimeout(listen, RETRY_MS);
  };
}

function stopListening() {
  clearTimeout(retry);
  stream?.close();
}

let turn = null;

// The tab in front takes over, since a phone freezes those behind it.
function askForTurn(steal) {
  turn?.abort();
  const mine = (turn = new AbortController());
  const hold = () =>
    new Promise((release) => {
      if (mine.signal.aborted) return release();
      listen();
      mine.signal.onabort = () => {
        stopListening();
        release();
      };
    });
  navigator.locks
    .request(`mailhold${root}`, steal ? { steal } : { signal: mine.signal }, hold)
    .catch((error) => error.name === "AbortError" && !mine.signal.aborted && askForTurn(false));
}

function takeTurn() {
  // Locks need https or loopback. Without them, only the tabs that are on screen listen.
  if (navigator.locks) askForTurn(!document.hidden);
  else if (document.hidden) stopListening();
  else listen();
}

export function goLive() {
  otherTabs.onmessage = refreshSoon;
  document.addEventListener("visibilitychange", takeTurn);
  addEventListener("pageshow", (event) => event.persisted && takeTurn());
  addEventListener("pagehide", () => {
    turn?.abort();
    stopListening();
  });
  takeTurn();
}
