// Saves marks as they are made.

const SAVE_AFTER_MS = 400;
const RETRY_MS = 3000;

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

document.querySelectorAll("form[data-marks]").forEach(autosave);
