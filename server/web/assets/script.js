// Every page works without this. It adds keys, live tails and long searches.
"use strict";

const TAIL_MS = 1000;
const TAIL_LINES = 5000;

// A search that has found nothing so far goes on by itself.
const onward = document.querySelector("a[data-follow]");
if (onward) location.replace(onward.href);

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select")) return;
  const control = [...document.querySelectorAll("[data-key]")].find((each) => each.dataset.key === event.key);
  if (!control) return;
  event.preventDefault();
  if (control.matches("input")) control.focus();
  else control.click();
});

const lines = document.getElementById("lines");

// A line's number marks it and puts its link in the address bar, with no reload.
function markLine(event) {
  const link = event.target.closest("a:first-child");
  const asked = new URLSearchParams(location.search);
  if (!link || event.ctrlKey || event.metaKey || asked.get("val") || asked.get("severity")) return;
  event.preventDefault();
  lines.querySelector(".marked")?.classList.remove("marked");
  link.parentElement.classList.add("marked");
  document.getElementById("position").value = link.textContent;
  history.replaceState(null, "", link.href);
}

// The new lines come as the server renders them, so nothing is escaped here.
async function tail(url) {
  const response = await fetch(url).catch(() => null);
  if (!response) return setTimeout(tail, 5 * TAIL_MS, url);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const fresh = page.getElementById("lines");
  if (!fresh) return;
  const atBottom = innerHeight + scrollY >= document.body.scrollHeight - 40;
  if (fresh.childElementCount) document.querySelector(".empty")?.remove();
  lines.append(...fresh.children);
  while (atBottom && lines.childElementCount > TAIL_LINES) lines.firstElementChild.remove();
  const summary = page.getElementById("summary");
  if (!summary.isEqualNode(document.getElementById("summary"))) document.getElementById("summary").replaceWith(summary);
  if (atBottom) scrollTo(0, document.body.scrollHeight);
  const caughtUp = "atEnd" in fresh.dataset;
  const next = fresh.dataset.tail ?? page.querySelector("a[rel=next]")?.href;
  if (next) setTimeout(tail, caughtUp ? TAIL_MS : 0, next);
}

if (lines) {
  lines.addEventListener("click", markLine);
  const marked = lines.querySelector(".marked");
  if (marked) addEventListener("load", () => marked.scrollIntoView({ block: "center" }));
  if (lines.dataset.tail && "atEnd" in lines.dataset) {
    if (!marked) scrollTo(0, document.body.scrollHeight);
    setTimeout(tail, TAIL_MS, lines.dataset.tail);
  }
}
