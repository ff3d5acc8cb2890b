// Finishes the formulas that the service has drawn as MathML.

// A slanted letter or an accent may reach this far out of its box.
const OVERHANG_PX = 4;
const SMALLEST_PX = 8;

// Browsers break no formula over lines. One that is wider than its column scrolls, under a note that says so.
// Scripts of scripts shrink without end in MathML, so they are stopped at a size that can be read.
const sizes = new ResizeObserver((entries) => {
  const formulas = entries.map((entry) => entry.target);
  const wide = formulas.map((formula) => formula.scrollWidth > formula.clientWidth + OVERHANG_PX);
  const tiny = formulas
    .flatMap((formula) => [...formula.querySelectorAll("mi, mn, mo, mtext")])
    .filter((token) => parseFloat(getComputedStyle(token).fontSize) < SMALLEST_PX);
  requestAnimationFrame(() => {
    formulas.forEach((formula, index) => {
      formula.classList.toggle("scrolls", wide[index]);
      if (wide[index]) formula.tabIndex = 0;
      else formula.removeAttribute("tabindex");
    });
    tiny.forEach((token) => token.classList.add("smallest"));
  });
});

customElements.define(
  "tex-formula",
  class extends HTMLElement {
    connectedCallback() {
      for (const part of this.querySelectorAll("[data-style]")) part.style.cssText = part.dataset.style;
      if (this.matches(".drawn")) sizes.observe(this);
    }
  },
);
