import { Alert } from "@mui/material";
import { useEffect, useRef } from "react";

import { useGet } from "../../api/queries";
import { useWords } from "../../i18n";
import { usePlace } from "../../place";
import { Loaded } from "../../ui/Loaded";
import { Note } from "../../ui/Note";
import { notify } from "../../ui/notices";
import type { FileTabProps } from "../../workspace/inWorkspace";
import { markLine, markMatches } from "./marks";
import { Prose } from "./Prose";
import { render } from "./render";

export default function Preview({ path, isFile, search }: FileTabProps) {
  const words = useWords().work;
  const preview = useGet("/graph/preview", { path }, { enabled: isFile });
  if (!isFile) return <Note>{words.chooseFile}</Note>;
  return (
    <Loaded query={preview}>
      {({ html, truncated }) => (
        <>
          {truncated && <Alert severity="info">{words.previewCut}</Alert>}
          <Document key={path} name={path} html={html} search={search} />
        </>
      )}
    </Loaded>
  );
}

function Document({ name, html, search }: { name: string; html: string; search: string }) {
  const line = Number(usePlace("line"));
  const element = useRef<HTMLElement>(null);

  useEffect(() => {
    const root = element.current;
    if (root) render(root, html).catch(notify);
  }, [html]);

  useEffect(() => {
    const root = element.current;
    if (!root) return;
    const mark = () => (search ? markMatches(root, search) : markLine(root, line));
    // Highlighting and typesetting come later, and replace the text that was marked.
    const observer = new MutationObserver(mark);
    observer.observe(root, { childList: true, subtree: true });
    mark();
    return () => observer.disconnect();
  }, [search, line]);

  return <Prose ref={element} tabIndex={0} aria-label={name} />;
}
