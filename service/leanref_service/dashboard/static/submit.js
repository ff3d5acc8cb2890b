// Sends the Submit form without leaving the page, so that a refusal loses none of the chosen files.

const MOST_SHOWN = 100;
const MIB = 1024 * 1024;

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function refuse(lines, heading = "Nothing was submitted") {
  const shown = lines.slice(0, MOST_SHOWN);
  if (lines.length > MOST_SHOWN) shown.push(`and ${lines.length - MOST_SHOWN} more`);
  const list = shown.length === 1 ? element("p", shown[0]) : element("ul", ...shown.map((line) => element("li", line)));
  const notice = element("div", element("strong", heading), list);
  notice.className = "notice bad stack tight";
  notice.setAttribute("role", "alert");
  const place = document.getElementById("problems");
  place.replaceChildren(notice);
  place.focus();
}

// What can be told before anything is sent.
async function problemsOf(form) {
  const files = [...form.querySelectorAll("[type=file]")].flatMap((input) => [...input.files]);
  const problems = [];
  for (const file of files) {
    // A browser will not read a file that was saved again after it was chosen.
    await file.slice(0, 1).arrayBuffer().catch(() => problems.push(`${file.name} has changed since it was chosen; choose it again`));
  }
  const size = files.reduce((sum, file) => sum + file.size, 0) / MIB;
  if (size > form.dataset.limitMb) {
    const names = files.map((file) => file.name).join(", ");
    problems.push(`${names}: ${size.toFixed(1)} MiB is more than the ${form.dataset.limitMb} MiB that this service takes at once`);
  }
  return problems;
}

async function send(form) {
  const problems = await problemsOf(form);
  if (problems.length) return refuse(problems);
  try {
    const reply = await fetch(form.action, { method: "POST", body: new FormData(form), headers: { Accept: "application/json" } });
    if (reply.ok) return location.assign(reply.url);
    refuse((await reply.json()).detail.split("\n"));
  } catch {
    refuse(["The job may or may not have arrived. Submitting again from this page cannot make a second one."], "The service does not answer");
  }
}

function attach(form) {
  const button = form.querySelector("button.primary");
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (button.disabled) return;
    button.disabled = true;
    button.textContent = "Sending…";
    await send(form);
    button.disabled = false;
    button.textContent = "Submit";
  });
  // A choice clears the one that it replaces, so that the form shows only what will be sent.
  const { catalog, archive } = form.elements;
  if (catalog && archive) {
    archive.addEventListener("change", () => (catalog.value = ""));
    catalog.addEventListener("change", () => (archive.value = ""));
  }
  for (const text of form.querySelectorAll("textarea[name$=_text]")) {
    const file = form.elements[text.name.replace(/_text$/, "")];
    if (!file.multiple) text.addEventListener("input", () => (file.value = ""));
  }
}

document.querySelectorAll("form#submit").forEach(attach);
