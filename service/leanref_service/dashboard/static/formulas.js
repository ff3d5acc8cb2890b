// Draws each <tex-formula> with KaTeX. One that cannot be drawn faithfully stays as its source.

// The page gives the address, which changes with the file.
const { forBrowsers, isFaithful, layOut } = await import(document.getElementById("mathml-script").href);

const PACKAGED = "/ui/grading/packaged";
// After drawing for this long, the page gets a turn to paint and to take input.
const SLICE_MS = 40;
const SMALLEST_PX = 8;
// A slanted letter or an accent may reach this far out of its box.
const OVERHANG_PX = 4;

// A grader must see all that a response says, so a formula with any of these is not drawn.
const CONCEALING = [
  // They define commands, which could do anything. So could KaTeX's internal ones.
  /\\([egx]?def|let|futurelet|global|long|(re)?newcommand|providecommand|expandafter|noexpand)(?![A-Za-z])|\\[A-Za-z]*@/,
  // They drop an argument.
  /\\(mathchoice|TextOrMath|tmspace|genfrac|message|errmessage|show|[hv]?phantom)(?![A-Za-z])|\{CD\}/,
  // They cover, move or colour it, or stand for a character that may have no shape.
  /\\((math)?[lrc]lap|smash|raisebox|rule|(text)?color|f?colorbox|char)(?![A-Za-z])/,
  // Whatever stands beside a length is ignored.
  /(\\\\\[|\\(m?kern|[hm]skip|above|hspace\*?)\s*\{)(?!\s*[-+]?[\d.]+\s*[a-z]{2}\s*[\]}])/,
];

// KaTeX makes as many columns as this asks for.
const MANY_COLUMNS = /\\begin\s*\{\s*align(ed)?at\*?\s*\}(?!\s*\{\d\})/;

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
  if ([...CONCEALING, MANY_COLUMNS].some((pattern) => pattern.test(tex))) return null;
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
  const wide = pieces.map((piece) => piece.scrollWidth > piece.clientWidth + OVERHANG_PX);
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

// A line may end beside any piece, so the punctuation that touches a formula moves into it.
function keepPunctuation({ previousSibling: before, nextSibling: after }, pieces) {
  const opening = before instanceof Text && before.data.match(/[([“]{1,2}$/);
  const closing = after instanceof Text && after.data.match(/^[.,;:!?)\]”]{1,3}/);
  if (opening) pieces[0].prepend(before.splitText(opening.index));
  if (closing) {
    after.splitText(closing[0].length);
    pieces.at(-1).append(after);
  }
}

function draw(element) {
  const display = element.classList.contains("display");
  const formula = toMathML(element.dataset.tex, display);
  element.classList.add(formula ? "drawn" : "source");
  element.title = formula ? element.textContent : "Shown as written";
  if (!formula) return;
  element.replaceChildren(...layOut(formula, display));
  const pieces = [...element.querySelectorAll(".piece")];
  if (!display) keepPunctuation(element, pieces);
  pieces.forEach((piece) => sizes.observe(piece));
}

const waiting = new Set();
let loaded;

// Without a font made for mathematics, brackets do not stretch and some accents are not drawn at all.
async function loadFont() {
  const reply = await fetch(`${PACKAGED}/STIXTwoMath-Regular.ttf`);
  document.fonts.add(await new FontFace("Formulas", await reply.arrayBuffer()).load());
}

async function drawWaiting() {
  loaded ??= Promise.allSettled([import(`${PACKAGED}/katex.min.js`), loadFont()]);
  if ((await loaded).some(({ status }) => status === "rejected")) return;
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
