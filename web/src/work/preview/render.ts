import { sanitize } from "./sanitize";

/** Shows the text at once. Math and highlighting are fetched only for a document that has them. */
export async function render(root: HTMLElement, html: string) {
  root.replaceChildren(sanitize(html));
  const formulas = root.querySelectorAll<HTMLElement>("span.math");
  const listings = root.querySelectorAll<HTMLElement>("code[class^=language-]");
  await Promise.all([
    formulas.length && import("./math").then(({ typeset }) => formulas.forEach(typeset)),
    listings.length && import("./code").then(({ highlight }) => listings.forEach(highlight)),
  ]);
}
