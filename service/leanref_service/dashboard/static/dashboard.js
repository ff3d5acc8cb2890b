// Every page works without this file. It keeps pages current, and saves marks as they are made.

const POLL_MS = 1500;
const SAVE_AFTER_MS = 400;
const RETRY_MS = 3000;

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const regions = (root) => [...root.querySelectorAll("[data-live]")];

// Replaces a region, keeping the reader's place: the focus, open details and sideways scrolling.
function replaceRegion(region, fresh) {
  const focused = region.contains(document.activeElement) ? document.activeElement : null;
  for (const details of region.querySelectorAll("details[id]")) {
    fresh.querySelector(`#${CSS.escape(details.id)}`)?.toggleAttribute("open", details.open);
  }
  const scrolled = [...region.querySelectorAll(".scroll")].map((box) => box.scrollLeft);
  region.replaceChildren(...fresh.childNodes);
  region.querySelectorAll(".scroll").forEach((box, index) => (box.scrollLeft = scrolled[index] ?? 0));
  if (focused) {
    const identity = (node) => node.id || node.getAttribute("href") || node.getAttribute("aria-label") || node.textContent;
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

// Sends only the fields that changed, so that a tab left open cannot undo marks made in another.
function autosave(form) {
  const status = document.getElementById("saved");
  const unsaved = new Set();
  let sending = null;
  let timer;
  const say = (text, failed = false) => {
    status.textContent = text;
    status.classList.toggle("bad", failed);
  };

  async function send() {
    const names = [...unsaved];
    unsaved.clear();
    const body = new URLSearchParams(names.map((name) => [name, form.elements[name].value]));
    try {
      const reply = await fetch(form.action, { method: "POST", body, headers: { Accept: "application/json" } });
      const answer = await reply.json();
      if (!reply.ok) throw new Error(answer.detail, { cause: "refused" });
      document.getElementById("marked").textContent = answer.marked;
      document.querySelector(".steps [aria-current]").classList.toggle("done", answer.complete);
      if (!unsaved.size) say("Draft saved");
      return true;
    } catch (error) {
      names.forEach((name) => unsaved.add(name));
      say(`Not saved: ${error.cause === "refused" ? error.message : "the service does not answer. Trying again…"}`, true);
      timer = setTimeout(save, RETRY_MS);
      return false;
    }
  }

  // One request at a time, so that an older text never lands after a newer one.
  async function save() {
    clearTimeout(timer);
    while (sending || unsaved.size) {
      sending ??= send().finally(() => (sending = null));
      if (!(await sending)) return false;
    }
    return true;
  }

  form.addEventListener("input", (event) => {
    unsaved.add(event.target.name);
    say("Saving…");
    clearTimeout(timer);
    timer = setTimeout(save, event.target.type === "radio" ? 0 : SAVE_AFTER_MS);
  });
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (await save()) location.assign(form.dataset.next);
  });
  document.addEventListener("click", async (event) => {
    const link = event.target.closest("a[href]");
    if (!link || event.ctrlKey || event.metaKey || !(sending || unsaved.size)) return;
    event.preventDefault();
    if (await save()) location.assign(link.href);
  });
  addEventListener("beforeunload", (event) => {
    if (!sending && !unsaved.size) return;
    save();
    event.preventDefault();
  });
}

document.addEventListener("submit", (event) => {
  const question = event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

if ("follow" in document.body.dataset) follow();
document.querySelectorAll("form[data-autosave]").forEach(autosave);
