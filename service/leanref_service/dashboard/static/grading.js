// Saves marks as they are made. What the form shows is what the service keeps, or the page says otherwise.
//
// Each save has the whole form and the revision that it builds on. If another tab has saved since, the
// service refuses it and sends what it keeps. That is taken over for the criteria which were not touched
// here. For one that both tabs changed, the grader chooses, and nothing is saved until then.

const SAVE_AFTER_MS = 400;
const TIMEOUT_MS = 8000;
const RETRY_MS = 3000;
const SCORES = { "": "no mark", 0: "0 Not met", 1: "1 Met" };

const form = document.querySelector("form[data-marks]");
const status = document.getElementById("saved");

const same = (one, other) => one.score === other.score && one.reason === other.reason;

class Criterion {
  constructor(fieldset) {
    this.fieldset = fieldset;
    this.number = fieldset.dataset.number;
    this.conflict = fieldset.querySelector(".conflict");
    // What the service was last known to keep, and then whatever was sent with no answer, which may have arrived.
    this.known = [this.shown];
    this.touched = false;
    this.conflict.querySelector(".row").hidden = false;
    this.conflict.querySelectorAll("button").forEach((button) => button.addEventListener("click", () => this.choose(button.value)));
  }

  get shown() {
    return { score: this.fieldset.querySelector(":checked")?.value ?? "", reason: this.fieldset.querySelector("textarea").value };
  }

  set shown({ score, reason }) {
    this.fieldset.querySelectorAll("[type=radio]").forEach((radio) => (radio.checked = radio.value === score));
    this.fieldset.querySelector("textarea").value = reason;
  }

  in(fields) {
    return { score: fields[`score-${this.number}`], reason: fields[`reason-${this.number}`] };
  }

  get inConflict() {
    return !this.conflict.hidden;
  }

  // Meets the mark that the service keeps. Gives whether the form changed.
  meet(kept) {
    const isNews = !this.known.some((mark) => same(mark, kept));
    const differs = !same(this.shown, kept);
    this.known = [kept];
    this.touched &&= differs;
    this.conflict.hidden = !(this.touched && (isNews || this.inConflict));
    this.conflict.querySelector("b").textContent = this.inConflict ? SCORES[kept.score] : "";
    this.conflict.querySelector(".prose").textContent = this.inConflict ? kept.reason : "";
    if (differs && !this.touched) this.shown = kept;
    return differs && !this.touched;
  }

  choose(whose) {
    if (whose === "theirs") this.shown = this.known[0];
    // A score cannot be taken back, so the other tab's stands where this one has none.
    else this.shown = { ...this.shown, score: this.shown.score || this.known[0].score };
    this.conflict.hidden = true;
    this.fieldset.querySelector("textarea").focus({ preventScroll: true });
    sync();
  }
}

const criteria = [...form.querySelectorAll("fieldset")].map((fieldset) => new Criterion(fieldset));
const unsaved = () => criteria.some((criterion) => criterion.touched);
const conflict = () => criteria.find((criterion) => criterion.inConflict);
let running = null;
let timer;

function say(text, tone = "") {
  status.textContent = text;
  status.className = tone;
}

const hasFailed = () => status.className === "bad";

// One request: a save if there is something to save, and otherwise a look at what is kept.
async function exchange() {
  const saving = unsaved() && !conflict();
  const sent = criteria.map((criterion) => criterion.shown);
  if (saving) criteria.forEach((criterion, index) => criterion.known.push(sent[index]));
  const reply = await fetch(form.action, {
    ...(saving && { method: "POST", body: new URLSearchParams(new FormData(form)) }),
    headers: { Accept: "application/json" },
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  const answer = await reply.json();
  if (!answer.fields) throw new Error(answer.detail, { cause: reply.status < 500 ? "refused" : "broken" });
  form.elements.revision.value = answer.revision;
  document.getElementById("marked").textContent = answer.marked;
  document.querySelector(".steps [aria-current]").classList.toggle("done", answer.complete);
  if (saving && reply.ok) criteria.forEach((criterion, index) => (criterion.touched = !same(criterion.shown, sent[index])));
  const updated = criteria.filter((criterion) => criterion.meet(criterion.in(answer.fields)));
  if (updated.length) say(`Updated from another tab: criterion ${updated.map((one) => one.number).join(", ")}`, "warn");
  else if (status.textContent && status.className !== "warn" && !unsaved()) say("Draft saved");
}

async function exchangeUntilSaved() {
  const hadConflict = conflict();
  try {
    do await exchange();
    while (unsaved() && !conflict());
  } catch (error) {
    const refused = error.cause === "refused";
    if (refused || unsaved()) {
      const why = error.cause ? error.message : "the service does not answer";
      say(`${unsaved() ? "Not saved" : "Nothing more can be saved"}: ${why}.${refused ? "" : " Trying again…"}`, "bad");
    }
    if (!refused && unsaved()) timer = setTimeout(sync, RETRY_MS);
    return !unsaved();
  }
  if (!conflict()) return true;
  say(`Not saved: criterion ${conflict().number} was changed in another tab. Choose which mark to keep.`, "bad");
  if (conflict() !== hadConflict) conflict().conflict.scrollIntoView({ block: "nearest" });
  return false;
}

// One request at a time, so that an older text never lands after a newer one. Gives whether all is saved.
function sync() {
  clearTimeout(timer);
  return (running ??= exchangeUntilSaved().finally(() => (running = null)));
}

function touch(event) {
  const isScore = event.target.type === "radio";
  if (!isScore && event.type === "click") return;
  criteria.find((criterion) => criterion.fieldset.contains(event.target)).touched = true;
  if (!hasFailed()) say("Saving…");
  clearTimeout(timer);
  timer = setTimeout(sync, isScore ? 0 : SAVE_AFTER_MS);
}

form.addEventListener("input", touch);
// Choosing the score that is already shown is no input, but it is a decision.
form.addEventListener("click", touch);
form.addEventListener("submit", async (event) => {
  event.preventDefault();
  // A change from another tab stops us once, so that the grader sees it.
  if (status.className === "warn") say("");
  if ((await sync()) && status.className !== "warn") location.assign(form.dataset.next);
});
addEventListener("focus", sync);
document.addEventListener("visibilitychange", () => document.hidden || sync());

// A link waits for a save that is under way. After a failure it goes ahead, and the browser asks first.
document.addEventListener("click", async (event) => {
  const link = event.target.closest("a[href]:not([href^='#'])");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || !unsaved() || hasFailed()) return;
  event.preventDefault();
  if (await sync()) location.assign(link.href);
});
addEventListener("beforeunload", (event) => {
  if (!unsaved()) return;
  sync();
  event.preventDefault();
});

// Where the parts lie one below another, each link goes back to the place where its part was left.
const dock = document.querySelector(".dock nav");
const parts = [...dock.children].map((link) => ({ link, element: document.querySelector(link.hash), left: 0 }));
const partInView = () => parts.findLast(({ element }) => element.getBoundingClientRect().top < innerHeight / 2) ?? parts[0];

dock.addEventListener("click", (event) => {
  const [from, to] = [partInView(), parts.find(({ link }) => link === event.target)];
  if (!to) return;
  event.preventDefault();
  from.left = from === to ? 0 : Math.max(0, -from.element.getBoundingClientRect().top);
  scrollBy(0, to.element.getBoundingClientRect().top + to.left);
});
