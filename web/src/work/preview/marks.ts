// Marks are ranges that the browser paints, so the document itself stays as it is.

export const MARK = "preview-mark";
const MAX_MATCHES = 500;

type Span = [start: number, end: number];

export function markMatches(root: HTMLElement, search: string) {
  const pattern = new RegExp(search.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "gi");
  const found = [...root.textContent.matchAll(pattern)].slice(0, MAX_MATCHES);
  mark(
    root,
    found.map((match) => [match.index, match.index + match[0].length]),
  );
}

/** Only a listing keeps its file's lines. */
export function markLine(root: HTMLElement, line: number) {
  const lines = root.querySelector(":scope > pre:only-child")?.textContent.split("\n") ?? [];
  const text = line > 1 ? lines[line - 1] : undefined;
  const start = lines.slice(0, line - 1).join("\n").length + 1;
  mark(root, text ? [[start, start + text.length]] : []);
}

function mark(root: HTMLElement, spans: Span[]) {
  const ranges = rangesOf(root, spans);
  if ("highlights" in CSS) CSS.highlights.set(MARK, new Highlight(...ranges));
  const first = ranges[0]?.getBoundingClientRect();
  if (first) root.scrollBy({ top: first.top - root.getBoundingClientRect().top - root.clientHeight / 3 });
}

/** The spans are offsets in the text, in order. */
function rangesOf(root: HTMLElement, spans: Span[]): Range[] {
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  let [node, passed] = [walker.nextNode(), 0];
  const locate = (offset: number): [Node, number] => {
    while (node instanceof Text && passed + node.length < offset) {
      passed += node.length;
      node = walker.nextNode();
    }
    return node ? [node, offset - passed] : [root, 0];
  };
  return spans.map(([start, end]) => {
    const range = new Range();
    range.setStart(...locate(start));
    range.setEnd(...locate(end));
    return range;
  });
}
