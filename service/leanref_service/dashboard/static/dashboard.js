// Every page works without this file. It keeps pages current.

const POLL_MS = 1500;

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const regions = (root) => [...root.querySelectorAll("[data-live]")];

// The ids of the details that the reader has opened or closed.
const toggled = new Set();
addEventListener("click", (event) => toggled.add(event.target.closest?.("summary")?.parentNode.id));

// Replaces a region, keeping the reader's place: the focus, open details and sideways scrolling.
function replaceRegion(region, fresh) {
  const focused = region.contains(document.activeElement) ? document.activeElement : null;
  for (const details of region.querySelectorAll("details[id]")) {
    // One that the reader has left alone is as the new page has it.
    if (details.open || toggled.has(details.id)) fresh.querySelector(`#${CSS.escape(details.id)}`)?.toggleAttribute("open", details.open);
  }
  const scrolled = [...region.querySelectorAll(".scroll")].map((box) => box.scrollLeft);
  region.replaceChildren(...fresh.childNodes);
  region.querySelectorAll(".scroll").forEach((box, index) => (box.scrollLeft = scrolled[index] ?? 0));
  if (focused) {
    const identity = (node) => node.id || node.closest("summary")?.parentNode.id || node.getAttribute("href") || node.getAttribute("aria-label") || node.textContent;
    const twin = [...region.querySelectorAll(focused.tagName)].find((node) => identity(node) === identity(focused));
    (twin ?? document.querySelector("main")).focus({ preventScroll: true });
  }
}

async function follow() {
  const seen = new Map(regions(document).map((region) => [region.id, region.innerHTML]));
  const offline = document.getElementById("offline");
  let pressing = false;
  // A link that is replaced between press and release is never clicked.
  for (const name of ["pointerdown", "pointerup", "pointercancel"]) {
    addEventListener(name, (event) => (pressing = name === "pointerdown" && event.button === 0));
  }
  for (let live = true; live; ) {
    await sleep(POLL_MS);
    if (document.hidden) continue;
    try {
      const reply = await fetch(location.href, { signal: AbortSignal.timeout(30_000) });
      if (reply.redirected || [401, 403, 404].includes(reply.status)) return location.reload();
      if (!reply.ok) throw new Error(reply.statusText);
      const page = new DOMParser().parseFromString(await reply.text(), "text/html");
      offline.hidden = true;
      live = "follow" in page.body.dataset;
      document.title = page.title;
      for (const fresh of regions(page)) {
        const region = document.getElementById(fresh.id);
        if (!region || seen.get(fresh.id) === fresh.innerHTML) continue;
        const selection = getSelection();
        if (pressing || (!selection.isCollapsed && region.contains(selection.anchorNode))) {
          live = true;
          continue;
        }
        seen.set(fresh.id, fresh.innerHTML);
        replaceRegion(region, fresh);
      }
    } catch {
      offline.hidden = false;
    }
  }
}

document.addEventListener("submit", (event) => {
  const question = event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

if ("follow" in document.body.dataset) follow();
