// Keeps a page current: fetches it again, and changes only what differs, so that focus, scrolling, typed
// text and unfolded details stay as they are.

const PERIOD = 1000;
// A slow JobTracker is asked less often.
const REST_PER_WORK = 5;

function patch(shown, fresh) {
  if (shown.isEqualNode(fresh)) return;
  if (shown.nodeName !== fresh.nodeName) return shown.replaceWith(fresh);
  if (shown.nodeType !== Node.ELEMENT_NODE) {
    shown.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of shown.getAttributeNames()) {
    if (name !== "open" && !fresh.hasAttribute(name)) shown.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  }
  const [before, after] = [[...shown.childNodes], [...fresh.childNodes]];
  after.forEach((child, at) => (at < before.length ? patch(before[at], child) : shown.append(child)));
  before.slice(after.length).forEach((child) => child.remove());
}

// Returns why the page is out of date, or nothing.
async function refresh() {
  let response, fresh;
  try {
    response = await fetch(location.href);
    fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  } catch {
    return "mrs ui has stopped. Start it again, and open its new link.";
  }
  if (!response.ok) return fresh.getElementById("problem")?.textContent ?? response.statusText;
  document.title = fresh.title;
  document.body.toggleAttribute("data-live", fresh.body.hasAttribute("data-live"));
  patch(document.getElementById("page"), fresh.getElementById("page"));
}

const pause = (millis) => new Promise((resolve) => setTimeout(resolve, millis));

let work = 0;
while (document.body.hasAttribute("data-live")) {
  await pause(Math.max(PERIOD, REST_PER_WORK * work));
  if (document.hidden) continue;
  const began = performance.now();
  const trouble = await refresh();
  work = trouble ? 0 : performance.now() - began;
  const notice = trouble && !document.getElementById("problem") ? `Not up to date: ${trouble}` : "";
  const stale = document.getElementById("stale");
  if (stale.textContent !== notice) stale.textContent = notice;
}
