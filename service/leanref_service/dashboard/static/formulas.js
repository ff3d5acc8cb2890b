// Draws each <tex-formula> with KaTeX. One that cannot be drawn faithfully stays as its source.

// The page gives the address, which changes with the file.
const { forBrowsers, isFaithful, layOut } = await import(document.getElementById("mathml-script").href);

// After drawing for this long, the page gets a turn to paint and to take input.
const SLICE_MS = 40;
const SMALLEST_PX = 8;

// A grader must see all that a response says. These commands drop, cover or replace a part of it,
// or define commands that could. KaTeX's internal commands, which have an @ in their names, can too.
const CONCEALING = new RegExp(
  String.raw`\\(?:[egx]?def|let|futurelet|global|long|(?:re)?newcommand|providecommand|expandafter|noexpand` +
    String.raw`|mathchoice|TextOrMath|tmspace|message|errmessage|show|char|(?:math)?[lrc]lap|smash|raisebox|rule` +
    String.raw`|[hv]?phantom|color|textcolor|f?colorbox)(?![A-Za-z])|\\[A-Za-z]*@`,
);

const MACROS = {
  // KaTeX leaves a row's \tag out of its MathML.
  "\\tag": String.raw`\@ifstar\tag@bare\tag@round`,
  "\\tag@bare": String.raw`\qquad\text{#1}`,
  "\\tag@round": String.raw`\qquad\text{(#1)}`,
  // It draws this with an inline style, which the content security policy forbids.
  "\\pmb": String.raw`\boldsymbol`,
  // And it lacks these.
  "\\mbox": String.raw`\text`,
  "\\qed": String.raw`\quad\square`,
  "\\qedhere": String.raw`\quad\square`,
};
const ENVIRONMENTS = { equation: "gathered", gather: "gathered", multline: "gathered", align: "aligned", eqnarray: "aligned", alignat: "alignedat" };

const asText = (name) => name.replace(/[_#&$]/g, "\\$&");

function respelt(tex) {
  return (
    tex
      // A model's % is a per cent sign more often than a comment, and a comment would be hidden.
      .replace(/\\[^]|%/g, (found) => (found === "%" ? "\\%" : found))
      // Equations get no automatic numbers, so a label and the references to it show its name.
      .replace(/\\label\{([^{}]*)\}/g, (_, name) => String.raw`\quad\text{[${asText(name)}]}`)
      .replace(/\\(?:eq)?ref\{([^{}]*)\}/g, (_, name) => String.raw`\text{[${asText(name)}]}`)
      .replace(/\\(begin|end)\{([a-z]+)\*?\}/g, (found, end, name) => (Object.hasOwn(ENVIRONMENTS, name) ? `\\${end}{${ENVIRONMENTS[name]}}` : found))
  );
}

function toMathML(tex, displayMode) {
  if (CONCEALING.test(tex)) return null;
  const holder = document.createElement("span");
  try {
    katex.render(respelt(tex), holder, { displayMode, output: "mathml", strict: "ignore", maxSize: 4, macros: { ...MACROS } });
  } catch {
    return null;
  }
  const formula = holder.querySelector("semantics").firstElementChild;
  return isFaithful(formula) ? forBrowsers(formula) : null;
}

// What cannot be broken over lines, and is wider than its column, scrolls under a note that says so.
// Scripts of scripts shrink without end in MathML, so they are stopped at a size that can be read.
const sizes = new ResizeObserver((entries) => {
  const pieces = entries.map((entry) => entry.target);
  const wide = pieces.map((piece) => piece.firstChild.getBoundingClientRect().width > piece.clientWidth + 2);
  const tiny = pieces
    .flatMap((piece) => [...piece.querySelectorAll(":is(mi, mn, mo, mtext):not(math > *)")])
    .filter((token) => parseFloat(getComputedStyle(token).fontSize) < SMALLEST_PX);
  requestAnimationFrame(() => {
    pieces.forEach((piece, index) => {
      piece.classList.toggle("scrolls", wide[index]);
      if (wide[index]) piece.tabIndex = 0;
      else piece.removeAttribute("tabindex");
    });
    tiny.forEach((token) => token.classList.add("smallest"));
  });
});

function draw(element) {
  const display = element.classList.contains("display");
  const formula = toMathML(element.dataset.tex, display);
  element.classList.add(formula ? "drawn" : "source");
  element.title = formula ? element.textContent : "Shown as written";
  if (!formula) return;
  element.replaceChildren(...layOut(formula, display));
  element.querySelectorAll(".piece").forEach((piece) => sizes.observe(piece));
}

const waiting = new Set();
let loaded;

async function drawWaiting() {
  await (loaded ??= import("/ui/grading/katex.js"));
  let pauseAt = performance.now() + SLICE_MS;
  for (const element of waiting) {
    draw(element);
    waiting.delete(element);
    if (performance.now() > pauseAt) return setTimeout(drawWaiting);
  }
}

// A report holds many responses, so each is drawn only when it is opened.
function whenShown(element) {
  const closed = element.closest("details:not([open])");
  if (closed) return closed.addEventListener("toggle", () => whenShown(element), { once: true });
  if (waiting.add(element).size === 1) drawWaiting();
}

customElements.define(
  "tex-formula",
  class extends HTMLElement {
    connectedCallback() {
      if (!this.matches("code *, .drawn, .source")) whenShown(this);
    }
  },
);
