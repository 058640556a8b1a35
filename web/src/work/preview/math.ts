import "katex/dist/katex.min.css";

import katex from "katex";

/** A formula that KaTeX cannot read stays as it was written. */
export function typeset(formula: HTMLElement) {
  const source = formula.textContent;
  try {
    const displayMode = formula.classList.contains("math-display");
    katex.render(source, formula, {
      displayMode,
      trust: false,
      strict: "ignore",
      maxSize: 20,
      maxExpand: 200,
    });
  } catch {
    formula.textContent = source;
  }
}
