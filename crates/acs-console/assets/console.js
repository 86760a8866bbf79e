// Keeps the inbox up to date, and counts down the time that is left. Every page also works without it.
"use strict";

const POLL_MS = 2000;
/** When cards have moved, their buttons rest this long, so that a click meant for one cannot land on another. */
const REST_MS = 900;

/**
 * `14:05 left`, as the server writes it.
 * @param {number} seconds
 * @returns {string}
 */
function timeLeft(seconds) {
  if (seconds <= 0) return "expired";
  if (seconds >= 3600) return `${Math.floor(seconds / 3600)} h left`;
  return `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")} left`;
}

/** @returns {void} */
function countDown() {
  for (const clock of document.querySelectorAll("[data-seconds]")) {
    if (!(clock instanceof HTMLElement)) continue;
    // This browser's clock may differ from the server's, so only the time since the card came counts.
    clock.dataset.end ??= String(Date.now() + 1000 * Number(clock.dataset.seconds));
    clock.textContent = timeLeft(Math.round((Number(clock.dataset.end) - Date.now()) / 1000));
  }
}

/**
 * Adds and removes cards, and leaves the others as they are, with their focus and whatever is open in them.
 * @param {HTMLElement} shown
 * @param {HTMLElement} fresh
 * @returns {void}
 */
function updateCards(shown, fresh) {
  /** @type {(card: Element) => string} */
  const name = (card) => `${card.id} ${card.getAttribute("data-version")}`;
  const wanted = new Set([...fresh.children].map(name));
  const gone = [...shown.children].filter((card) => !wanted.has(name(card)));
  gone.forEach((card) => card.remove());
  const kept = new Set([...shown.children].map(name));
  shown.append(...[...fresh.children].filter((card) => !kept.has(name(card))));
  if (gone.length > 0) {
    shown.classList.add("moving");
    setTimeout(() => shown.classList.remove("moving"), REST_MS);
  }
}

/**
 * @param {HTMLElement} cards
 * @returns {Promise<void>}
 */
async function refresh(cards) {
  const reply = await fetch(location.pathname);
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  const fresh = page.getElementById("cards");
  if (reply.status >= 500) throw new Error(`HTTP ${reply.status}`);
  // The session has ended, and the page itself says so.
  if (!fresh) return location.reload();
  updateCards(cards, fresh);
  for (const part of page.querySelectorAll("[data-live]")) {
    const shown = document.getElementById(part.id);
    if (shown && !shown.isEqualNode(part)) shown.replaceWith(part);
  }
  document.title = page.title;
}

/**
 * @param {HTMLElement} cards
 * @returns {Promise<void>}
 */
async function keepUpToDate(cards) {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    const isFresh = await refresh(cards).then(() => true, () => false);
    document.getElementById("offline")?.toggleAttribute("hidden", isFresh);
  }
}

countDown();
setInterval(countDown, 1000);
const inbox = document.getElementById("cards");
if (inbox) keepUpToDate(inbox);
