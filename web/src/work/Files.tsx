import { keepPreviousData } from "@tanstack/react-query";

import { useGet } from "../api/queries";
import { useFormat } from "../i18n";
import { toPath } from "../place";
import { Loaded } from "../ui/Loaded";
import { EntryList } from "../workspace/EntryList";
import type { FileTabProps } from "../workspace/inWorkspace";
import { LIST_LIMIT, parentOf } from "../workspace/paths";
import { entryOf, iconOf, toPreview } from "./entries";

export function Files({ path, isFile, search }: FileTabProps) {
  const directory = isFile ? parentOf(path) : path;
  // The gateway searches for words, and refuses a query with none.
  const hasWord = /[\p{L}\p{N}_]/u.test(search);
  return hasWord ? (
    <Found directory={directory} search={search} />
  ) : (
    <Directory key={directory} path={directory} />
  );
}

function Directory({ path }: { path: string }) {
  const { count } = useFormat();
  return (
    <Loaded query={useGet("/graph/tree", { path, limit: LIST_LIMIT })}>
      {({ items, nextCursor }) => (
        <EntryList
          isCut={nextCursor != null}
          entries={items.map(({ name, path, kind, format, files }) => ({
            name,
            icon: iconOf(kind),
            detail: format ?? count(files),
            to: kind === "directory" ? toPath(path) : toPreview(path),
          }))}
        />
      )}
    </Loaded>
  );
}

function Found({ directory, search }: { directory: string; search: string }) {
  const found = useGet(
    "/graph/search",
    { q: search, path: directory },
    { placeholderData: keepPreviousData },
  );
  return <Loaded query={found}>{({ items }) => <EntryList entries={items.map(entryOf)} />}</Loaded>;
}
