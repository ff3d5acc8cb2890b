// KaTeX's MathML, made fit for browsers. They draw only MathML Core, and break no formula over lines.

const MAX_DEPTH = 40;
const MAX_ELEMENTS = 4000;
const ELEMENTS = new Set(
  "mrow mi mn mo mtext mspace mstyle mpadded mfrac msqrt mroot menclose msub msup msubsup munder mover munderover mtable mtr mtd".split(" "),
);
const LENGTHS = ["width", "height", "depth", "lspace", "rspace", "voffset", "minsize", "maxsize", "linethickness", "mathsize"];
const MODEST_LENGTH = /^[0-4](\.\d+)?(em|px)$/;
// TeX may end a line after a relation or a binary operator.
const BREAKS_AFTER = /^[=≠<>≤≥⩽⩾≈≡∼≅∈∉⊂⊆⊃⊇→↦⇒⇔⟹⟺⟶+−±×⋅∪∩∧∨,;]$/;
// Inside brackets, a line ends only after this many characters.
const LONG_STRETCH = 20;
// KaTeX's characters, and those that the font can stretch.
const BARS = { "∣": "|", "∥": "‖" };
const WIDE_HAT = "\u0302";
// The Unicode letters of each style: where its A, its 0 and its Α are.
const ALPHABETS = {
  bold: [0x1d400, 0x1d7ce, 0x1d6a8],
  italic: [0x1d434, null, 0x1d6e2],
  "bold-italic": [0x1d468, 0x1d7ce, 0x1d71c],
  script: [0x1d49c],
  fraktur: [0x1d504],
  "double-struck": [0x1d538, 0x1d7d8],
  "sans-serif": [0x1d5a0, 0x1d7e2],
  monospace: [0x1d670, 0x1d7f6],
};
// The letters that Unicode had before those alphabets, which have gaps in their place.
const OLDER_LETTERS = { italic: "ℎ", script: "ℬℰℱℋℐℒℳℛℯℊℴ", fraktur: "ℭℌℑℜℨ", "double-struck": "ℂℍℕℙℚℝℤ" };
const PLAIN_LETTERS = [
  "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz",
  "0123456789",
  "ΑΒΓΔΕΖΗΘΙΚΛΜΝΞΟΠΡϴΣΤΥΦΧΨΩ∇αβγδεζηθικλμνξοπρςστυφχψω∂ϵϑϰϕϱϖ",
];

function mathml(name, ...children) {
  const element = document.createElementNS("http://www.w3.org/1998/Math/MathML", name);
  element.append(...children);
  return element;
}

function span(className, ...children) {
  const element = Object.assign(document.createElement("span"), { className });
  element.append(...children);
  return element;
}

// Whether it is of modest size and shows something, and nothing in it is coloured, linked or out of sight.
export function isFaithful(formula) {
  const isPlain = (node, depth) =>
    depth < MAX_DEPTH &&
    ELEMENTS.has(node.localName) &&
    !["mathcolor", "mathbackground", "href", "style"].some((name) => node.hasAttribute(name)) &&
    [...node.children].every((child) => isPlain(child, depth + 1));
  return formula.querySelectorAll("*").length <= MAX_ELEMENTS && isPlain(formula, 0) && formula.textContent.trim() !== "";
}

function styled(letter, variant) {
  const older = [...(OLDER_LETTERS[variant] ?? "")].find((one) => one.normalize("NFKC") === letter);
  const kind = PLAIN_LETTERS.findIndex((letters) => letters.includes(letter));
  const first = ALPHABETS[variant]?.[kind];
  return older ?? (first ? String.fromCodePoint(first + PLAIN_LETTERS[kind].indexOf(letter)) : letter);
}

function mend(node) {
  const { localName: name, textContent: text } = node;
  for (const length of LENGTHS) {
    if (name === "mpadded" || !MODEST_LENGTH.test(node.getAttribute(length))) node.removeAttribute(length);
  }
  // Chromium ignores mathvariant, and would draw ℝ as R. For words, written.css does this.
  const variant = node.getAttribute("mathvariant");
  if (variant in ALPHABETS && name !== "mtext" && !node.children.length) {
    node.textContent = [...text].map((letter) => styled(letter, variant)).join("");
  }
  // Nor does it align a table's columns.
  if (name === "mtable") {
    const sides = (node.getAttribute("columnalign") ?? "center").trim().split(/\s+/);
    const lines = (attribute) => (node.getAttribute(attribute) ?? "").trim().split(/\s+/);
    [...node.children].forEach((row, down) =>
      [...row.children].forEach((cell, across) => {
        cell.classList.add(sides[across] ?? sides.at(-1));
        cell.classList.toggle("line-after", /solid|dashed/.test(lines("columnlines")[across]));
        cell.classList.toggle("line-below", /solid|dashed/.test(lines("rowlines")[down]));
      }),
    );
  }
  // Nor stretch a line over or under what it marks.
  if (["mover", "munder"].includes(name) && node.lastChild.textContent === "‾") {
    node.firstChild.replaceWith(mathml("mrow", node.firstChild.cloneNode(true)));
    node.firstChild.classList.add(name === "mover" ? "overlined" : "underlined");
    node.lastChild.replaceWith(mathml("mrow"));
  }
  // The name of a function, with any scripts, has a thin space on each side, except against a bracket.
  if (name === "mo" && text === "\u2061") {
    const scripted = node.nextElementSibling ? null : node.parentElement.parentElement?.closest("msub, msup, msubsup, munder");
    const [first, last] = scripted ? [scripted, scripted] : [node.previousElementSibling, node];
    if (/[\p{L}\p{N})]$/u.test(first?.previousElementSibling?.textContent ?? "")) first.classList.add("space-before");
    if (!/^[([]/.test(last.nextElementSibling?.textContent)) last.classList.add("space-after");
  }
  // A bar that is a bracket has none of the space of a relation.
  if (node.matches("mo[fence=true], mo[stretchy]") && Object.hasOwn(BARS, text)) {
    node.textContent = BARS[text];
    ["lspace", "rspace"].forEach((side) => node.setAttribute(side, "0"));
    if (!node.hasAttribute("stretchy")) node.setAttribute("stretchy", "true");
  }
  if (node.matches("[accent=true] > mo[stretchy=true]:last-child") && text === "^") node.textContent = WIDE_HAT;
  // The arrow of a vector is a combining character, which has no width to be centred by.
  if (name === "mo" && text === "\u20d7") {
    node.textContent = "→";
    node.setAttribute("stretchy", "false");
    node.classList.add("vector");
  }
  // A prime is raised already, and as a superscript would be a speck.
  if (["msup", "msubsup"].includes(name) && /^′+$/.test(node.lastChild.textContent)) {
    const [base, subscript] = node.children;
    const primed = mathml("mrow", base, mathml("mn", node.lastChild.textContent));
    node.replaceWith(name === "msup" ? primed : mathml("msub", primed, subscript));
  }
  // A sign after an operator or an opening bracket belongs to what follows it.
  const before = node.previousElementSibling;
  if (name === "mo" && "+−±".includes(text) && before?.localName === "mo" && !/[)\]}⟩⌋⌉∣∥|!′]/.test(before.textContent)) {
    node.setAttribute("form", "prefix");
  }
}

export function forBrowsers(formula) {
  const root = mathml("mrow", formula);
  // From the leaves up, as mending an element may replace its children.
  [...root.querySelectorAll("*")].reverse().forEach(mend);
  return root;
}

// Its parts in reading order, with the groups opened that do nothing but group.
function parts(node, display) {
  const isGroup =
    (node.localName === "mrow" && !node.querySelector(":scope > [fence=true]:not([minsize])")) ||
    (node.localName === "mstyle" && node.getAttribute("scriptlevel") === "0" && keepsStyle(node, display));
  return isGroup ? [...node.children].flatMap((child) => parts(child, display)) : [node];
}

// Whether an <mstyle> changes nothing. KaTeX puts several around the content of a box.
function keepsStyle(node, display) {
  return node.getAttribute("displaystyle") === String(display) || (node.children.length === 1 && node.firstChild.localName === "mstyle");
}

// One <math> for each stretch between two places at which a line may end.
export function layOut(formula, display) {
  const result = [];
  let stretch = [];
  let brackets = 0;
  function endStretch() {
    if (!stretch.length) return;
    // Without these, an operator at either end would lose the space around it.
    const math = mathml("math", ...(result.length ? [mathml("mi")] : []), ...stretch, mathml("mi"));
    math.setAttribute("displaystyle", display);
    // Words inside a table or a fraction wrap where they are.
    for (const text of math.querySelectorAll("mtext:not(math > *)")) {
      if (text.textContent.length > 20) text.replaceChildren(span("words", text.textContent.replace(/(?<=\S)\u00a0(?=\S)/g, " ")));
    }
    result.push(span("piece", math));
    stretch = [];
  }
  for (const part of parts(formula, display)) {
    if (part.matches("mspace[linebreak=newline]")) {
      endStretch();
      result.push(document.createElement("br"));
    } else if (part.matches("menclose[notation=box]") && !part.querySelector(":scope > mtable")) {
      endStretch();
      result.push(span("boxed", ...layOut(mathml("mrow", ...part.children), true)));
    } else if (part.localName === "mtext") {
      for (const word of part.textContent.split(/(?<=\u00a0)/)) {
        stretch.push(Object.assign(part.cloneNode(), { textContent: word }));
        if (word.endsWith("\u00a0")) endStretch();
      }
    } else {
      stretch.push(part);
      const operator = part.matches("mo:not([form=prefix])") ? part.textContent : "";
      brackets = Math.max(0, brackets + /[([{]/.test(operator) - /[)\]}]/.test(operator));
      const mayEnd = BREAKS_AFTER.test(operator) || part.matches("mspace[width='1em'], mspace[width='2em']");
      if (mayEnd && (!brackets || stretch.map((one) => one.textContent).join("").length > LONG_STRETCH)) endStretch();
    }
  }
  endStretch();
  return result;
}
